AC_PREREQ([2.69])
AC_INIT([quern], [1.0.0])
AC_CONFIG_SRCDIR([lib/include/quern/quern.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-extra-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_RANLIB
AC_CHECK_TOOL([AR], [ar])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config, then run autoreconf again])])
PKG_PROG_PKG_CONFIG
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "$cross_compiling" = no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

dnl QUERN_REQUIRE(NAME, HEADER, LIBRARY, FUNCTION, PACKAGE)
dnl Sets NAME_CFLAGS and NAME_LIBS unless the user did. Debian ships no pkg-config file for BLIS.
AC_DEFUN([QUERN_REQUIRE], [
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
  AC_ARG_VAR([$1_LIBS], [linker flags for $2 (default: -l$3)])
  : "${$1_LIBS=-l$3}"
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $$1_CFLAGS" LIBS="$$1_LIBS $LIBS -lm -pthread"
  AC_MSG_CHECKING([for $2 and $$1_LIBS])
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include <$2>]], [[void (*volatile f)(void) = (void (*)(void))$4; f();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([cannot use $2: install the package $5, or set $1_CFLAGS and $1_LIBS])])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
])
QUERN_REQUIRE([BLIS], [blis.h], [blis], [bli_sgemm_ex], [libblis-serial-dev])
QUERN_REQUIRE([LZ4], [lz4.h], [lz4], [LZ4_decompress_safe], [liblz4-dev])
QUERN_REQUIRE([XXHASH], [xxhash.h], [xxhash], [XXH3_64bits], [libxxhash-dev])

dnl A static link to BLIS's OpenMP build also needs the OpenMP runtime, which quern.pc must name.
AC_MSG_CHECKING([what else a static link to BLIS needs])
saved_LDFLAGS=$LDFLAGS saved_LIBS=$LIBS
LDFLAGS="$LDFLAGS -static"
for extra in '' -lgomp; do
  LIBS="$BLIS_LIBS $extra $saved_LIBS -lm -pthread"
  AC_LINK_IFELSE([AC_LANG_CALL([], [bli_sgemm_ex])], [BLIS_STATIC_LIBS=$extra; break])
done
LDFLAGS=$saved_LDFLAGS LIBS=$saved_LIBS
AC_MSG_RESULT([${BLIS_STATIC_LIBS:-nothing}])
AC_SUBST([BLIS_STATIC_LIBS])

dnl QUERN_OPTIONAL(NAME, MODULE, PACKAGE, WHAT IT SERVES, [MODULES THAT GO WITH IT])
AC_DEFUN([QUERN_OPTIONAL], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [build without $4])])
  have_$1=no
  AS_IF([test "$AS_TR_SH([with_$2])" != no], [
    PKG_CHECK_MODULES([$1], [$2 $5], [have_$1=yes], [
      AS_IF([test "$AS_TR_SH([with_$2])" = yes], [AC_MSG_ERROR([install the package $3])])
      AC_MSG_WARN([building without $4: install the package $3])])])
  AS_IF([test "$have_$1" = yes], [AC_DEFINE([HAVE_$1], [1], [Define to build with $2.])])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])
])
QUERN_OPTIONAL([LIBARCHIVE], [libarchive], [libarchive-dev (with zlib1g-dev)],
  [compressed and archived input], [zlib])
QUERN_OPTIONAL([JSON_C], [json-c], [libjson-c-dev], [JSON Lines input])
QUERN_OPTIONAL([MATIO], [matio], [libmatio-dev], [.mat input])
QUERN_OPTIONAL([CHECK], [check], [check], [the unit tests])

AC_CONFIG_FILES([Makefile lib/quern.pc])
AC_OUTPUT
