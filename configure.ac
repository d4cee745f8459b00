AC_PREREQ([2.69])
AC_INIT([quern], [1.1.0])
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

dnl From version 13, gcc leaves a multiply and an add unfused in some loops and not in others. Two
dnl kernels that must agree to the last bit, as a score's and a list's do, would then differ.
saved_CFLAGS=$CFLAGS
FUSING_CFLAGS=--param=avoid-fma-max-bits=0
CFLAGS="$CFLAGS -Werror $FUSING_CFLAGS"
AC_MSG_CHECKING([whether $CC accepts $FUSING_CFLAGS])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int unused;]])], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   FUSING_CFLAGS=])
CFLAGS=$saved_CFLAGS
AC_SUBST([FUSING_CFLAGS])

dnl QUERN_LIBRARY(NAME, TITLE, HEADER, LIBRARY, FUNCTION, VERSION TEST, IF MISSING)
dnl Sets NAME_CFLAGS and NAME_LIBS unless the user did. Debian ships no pkg-config file for BLIS or
dnl bzip2. A header that states no version is judged by a FUNCTION that older ones lack.
AC_DEFUN([QUERN_LIBRARY], [
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $2])
  AC_ARG_VAR([$1_LIBS], [linker flags for $2 (default: -l$4)])
  : "${$1_LIBS=-l$4}"
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $$1_CFLAGS" LIBS="$$1_LIBS $LIBS -lm -pthread"
  AC_MSG_CHECKING([for $2])
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include <$3>
_Static_assert($6, "too old");]], [[void (*volatile f)(void) = (void (*)(void))$5; f();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     $7])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
])

dnl QUERN_REQUIRE(NAME, TITLE, HEADER, LIBRARY, FUNCTION, VERSION TEST, PACKAGE)
AC_DEFUN([QUERN_REQUIRE], [QUERN_LIBRARY([$1], [$2], [$3], [$4], [$5], [$6],
  [AC_MSG_ERROR([quern needs $2: install the package $7, or set $1_CFLAGS and $1_LIBS])])])
QUERN_REQUIRE([BLIS], [BLIS 0.7 or later], [blis.h], [blis], [bli_sgemm_ex],
  [sizeof &bli_rntm_auto_factor], [libblis-serial-dev])
QUERN_REQUIRE([LZ4], [liblz4 1.8 or later], [lz4.h], [lz4], [LZ4_decompress_safe],
  [LZ4_VERSION_NUMBER >= 10800], [liblz4-dev])
QUERN_REQUIRE([XXHASH], [xxHash 0.8 or later], [xxhash.h], [xxhash], [XXH3_64bits],
  [XXH_VERSION_NUMBER >= 800], [libxxhash-dev])

saved_LIBS=$LIBS
LIBS="$BLIS_LIBS $LIBS -lm -pthread"
AC_MSG_CHECKING([whether BLIS shows its pools of memory])
AC_LINK_IFELSE([AC_LANG_CALL([], [bli_pba_query])], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   BLIS_DEFINES=-DQUERN_BLIS_HIDES_POOLS])
LIBS=$saved_LIBS
AC_SUBST([BLIS_DEFINES])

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

saved_LIBS=$LIBS
LIBS=
AC_SEARCH_LIBS([dlopen], [dl])
AC_SUBST([DL_LIBS], [$LIBS])
LIBS=$saved_LIBS

dnl QUERN_SONAME(NAME, LIBRARY, FUNCTION, LINKER FLAGS, IF MISSING)
dnl Defines NAME_SONAME, for tools/input/optional.h, as what a program that links the library would
dnl ask the loader for; and NAME_PATH as that file in a directory given with -L, if there is one.
AC_CHECK_TOOL([READELF], [readelf], [false])
AC_DEFUN([QUERN_SONAME], [
  saved_LIBS=$LIBS soname= sopath=
  LIBS="$4 $LIBS"
  AC_MSG_CHECKING([for the shared lib$2])
  AC_LINK_IFELSE([AC_LANG_CALL([], [$3])],
    [soname=$(LC_ALL=C $READELF -d conftest$EXEEXT | sed -n '/NEEDED/s/.* .\(lib$2[[.-]].*\).$/\1/p')])
  for flag in $LDFLAGS $LIBS; do
    AS_CASE([$flag], [-L/*], [test -f "${flag@%:@-L}/$soname" && sopath=${flag@%:@-L}/$soname && break])
  done
  LIBS=$saved_LIBS
  AC_MSG_RESULT([${sopath:-${soname:-no}}])
  AS_IF([test -z "$soname"], [$5])
  AC_DEFINE_UNQUOTED([$1_SONAME], ["$soname"], [The name to load lib$2 by.])
  AC_DEFINE_UNQUOTED([$1_PATH], ["$sopath"], [Where lib$2 is, if that is not a usual place.])
])

dnl QUERN_OPTIONAL(NAME, OPTION, WHAT IT SERVES, WHAT TO INSTALL, CHECKS)
dnl The checks set have_NAME to no if something is missing.
AC_DEFUN([QUERN_OPTIONAL], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [build without $3])])
  have_$1=no
  AS_IF([test "$with_$2" != no], [
    have_$1=yes
    $5
    AS_IF([test "$have_$1" = yes], [],
      [test -n "$with_$2"], [AC_MSG_ERROR([install $4])],
      [AC_MSG_WARN([building without $3: install $4])])])
  AS_IF([test "$have_$1" = yes], [AC_DEFINE([HAVE_$1], [1], [Define to build with $2.])])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])
])
QUERN_OPTIONAL([LIBARCHIVE], [libarchive], [compressed and archived input],
  [libarchive-dev (3.4 or later), zlib1g-dev (1.2.11), libbz2-dev (1.0) and libzstd-dev (1.4)], [
  PKG_CHECK_MODULES([LIBARCHIVE], [libarchive >= 3.4 zlib >= 1.2.11], [], [have_LIBARCHIVE=no])
  QUERN_LIBRARY([BZIP2], [bzip2 1.0 or later], [bzlib.h], [bz2], [BZ2_bzDecompress], [1],
    [have_LIBARCHIVE=no])
  QUERN_LIBRARY([ZSTD], [zstd 1.4 or later], [zstd.h], [zstd], [ZSTD_DCtx_setParameter],
    [ZSTD_VERSION_NUMBER >= 10400], [have_LIBARCHIVE=no])
  QUERN_SONAME([LIBARCHIVE], [archive], [archive_read_new], [$LIBARCHIVE_LIBS], [have_LIBARCHIVE=no])
  QUERN_SONAME([ZLIB], [z], [inflate], [$LIBARCHIVE_LIBS], [have_LIBARCHIVE=no])
  QUERN_SONAME([BZIP2], [bz2], [BZ2_bzDecompress], [$BZIP2_LIBS], [have_LIBARCHIVE=no])
  QUERN_SONAME([ZSTD], [zstd], [ZSTD_createDCtx], [$ZSTD_LIBS], [have_LIBARCHIVE=no])])
QUERN_OPTIONAL([MATIO], [matio], [.mat input],
  [libmatio-dev (1.5.18 or later) and zlib1g-dev (1.2.11)], [
  PKG_CHECK_MODULES([MATIO], [matio >= 1.5.18 zlib >= 1.2.11], [], [have_MATIO=no])
  QUERN_SONAME([MATIO], [matio], [Mat_Open], [$MATIO_LIBS], [have_MATIO=no])
  AS_IF([test "$have_LIBARCHIVE" = no],
    [QUERN_SONAME([ZLIB], [z], [inflate], [$MATIO_LIBS], [have_MATIO=no])])])
QUERN_OPTIONAL([DUCKDB], [duckdb], [Parquet input],
  [DuckDB's C library (0.10 or later; libduckdb-devel in conda-forge) and give --with-duckdb=PREFIX], [
  AS_CASE([$with_duckdb], ['' | yes], [], [
    AS_IF([with_duckdb=$(cd "$with_duckdb" && pwd)], [], [AC_MSG_ERROR([--with-duckdb takes a directory])])
    DUCKDB_CFLAGS="-idirafter $with_duckdb/include"
    DUCKDB_LIBS="-L$with_duckdb/lib -Wl,-rpath,$with_duckdb/lib -lduckdb"])
  QUERN_LIBRARY([DUCKDB], [DuckDB 0.10 or later], [duckdb.h], [duckdb],
    [duckdb_execute_prepared_streaming], [1], [have_DUCKDB=no])
  QUERN_SONAME([DUCKDB], [duckdb], [duckdb_open_ext], [$DUCKDB_LIBS], [have_DUCKDB=no])])
AS_IF([test "$have_DUCKDB" = no], [
  dnl So that the code can be checked in any build.
  AC_DEFINE([DUCKDB_SONAME], [""])
  AC_DEFINE([DUCKDB_PATH], [""])])
QUERN_OPTIONAL([CHECK], [check], [the tests], [the package check (0.15 or later)],
  [PKG_CHECK_MODULES([CHECK], [check >= 0.15], [], [have_CHECK=no])])

AS_IF([test "$have_MATIO" = yes], [
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $MATIO_CFLAGS"
  AC_MSG_CHECKING([whether matio logs const messages])
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <matio.h>
int Mat_LogInitFunc(const char *, void (*)(int, const char *));]])],
    [AC_MSG_RESULT([yes])
     matio_log_const=const],
    [AC_MSG_RESULT([no])])
  CPPFLAGS=$saved_CPPFLAGS])
AC_DEFINE_UNQUOTED([MATIO_LOG_CONST], [$matio_log_const], [Qualifies the messages that matio logs.])

AC_CONFIG_FILES([Makefile lib/quern.pc lib/quern-shared.pc])
AC_OUTPUT
