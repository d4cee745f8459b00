# One Makefile for the whole project. Each area lists its files in a fragment, included below.

warnings = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wformat=2 -Wundef -Wno-missing-field-initializers $(WERROR)

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib/include -I$(srcdir)/lib -I$(srcdir)/tests \
	$(BLIS_CFLAGS) $(BLIS_DEFINES) $(LZ4_CFLAGS) $(XXHASH_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fPIC -fno-semantic-interposition -fno-math-errno $(warnings)
ARFLAGS = cr
library_libs = $(BLIS_LIBS) $(LZ4_LIBS) $(XXHASH_LIBS) -lm

EXTRA_DIST = build-aux/build.sh build-aux/packages.sh docs formats
CLEANFILES =

# The library

lib_LIBRARIES = libquern.a
libquern_a_SOURCES =
pkginclude_HEADERS =
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/quern.pc

# Kernels that are written once, on kernels/vector.h, and compiled for each instruction set.
vector_sources =
vector_flags = $(AM_CFLAGS) -ftree-vectorize -ffp-contract=fast $(FUSING_CFLAGS)
noinst_LIBRARIES = libbaseline.a
libbaseline_a_SOURCES = $(vector_sources)
libbaseline_a_CFLAGS = $(vector_flags)
libquern_a_LIBADD = $(libbaseline_a_OBJECTS)
if X86_64
noinst_LIBRARIES += libavx2.a libavx512.a
libavx2_a_SOURCES = $(vector_sources)
libavx2_a_CFLAGS = $(vector_flags) -DQUERN_BUILD_AVX2 -mavx2 -mfma
libavx512_a_SOURCES = $(vector_sources)
libavx512_a_CFLAGS = $(vector_flags) -DQUERN_BUILD_AVX512 -mfma -mavx512f -mavx512vl -mavx512bw \
	-mavx512dq -mprfchw -mprefer-vector-width=512
libquern_a_LIBADD += $(libavx2_a_OBJECTS) $(libavx512_a_OBJECTS)
endif

include lib/base/local.am
include lib/container/local.am
include lib/kernels/local.am
include lib/ratings/local.am
include lib/features/local.am
include lib/import/local.am
include lib/model/local.am
include lib/solvers/local.am
include lib/serve/local.am
include lib/eval/local.am
include lib/train/local.am
include lib/batches/local.am
include lib/cnn/local.am
include lib/shared.am

# The command. It sees the public headers only, and loads its optional libraries as it runs.

bin_PROGRAMS = quern
quern_SOURCES =
quern_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib/include -I$(srcdir)/tools \
	$(LIBARCHIVE_CFLAGS) $(LZ4_CFLAGS) $(ZSTD_CFLAGS) $(BZIP2_CFLAGS) $(MATIO_CFLAGS) $(DUCKDB_CFLAGS)
quern_LDADD = libcli.a libquern.a $(library_libs) $(DL_LIBS)

include tools/cli.am
include tools/input.am
include tools/ratings.am
include tools/training.am
include tools/serving.am
include tools/cnn.am
include tools/manual.am
include tools/python.am

# The tests. A suite tests/AREA/NAME is built from tests/AREA/NAME.c.

suites =
command_tests =
bench_programs =
check_LIBRARIES = tests/libsupport.a
tests_libsupport_a_SOURCES = tests/support.c tests/support.h tests/reseal.c tests/reseal.h
check_PROGRAMS = $(suites)
LDADD = tests/libsupport.a libquern.a $(CHECK_LIBS) $(library_libs)
TESTS = $(suites) $(command_tests)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = sh
AM_TESTS_ENVIRONMENT = QUERN='$(abs_builddir)/quern'; export QUERN_SOURCE='$(abs_srcdir)'; \
	QUERN_SHARED=$${QUERN_SHARED:-'$(abs_srcdir)/../shared'}; export QUERN QUERN_SHARED;
EXTRA_DIST += $(command_tests) tests/commands/common.sh tests/run tests/coverage \
	tests/checks tests/fuzz tests/install

include tests/cli.am
include tests/input.am
include tests/ratings.am
include tests/features.am
include tests/training.am
include tests/serving.am
include tests/cnn.am
include tests/images.am
include tests/reliability.am
include tests/promises.am
include tests/bench/local.am
include examples/local.am

# Every test program is built on tests/support.c, and that on Check.
if !HAVE_CHECK
tests/libsupport.a $(tests_libsupport_a_OBJECTS): need-check
endif
.PHONY: need-check
need-check:
	@echo 'The tests need Check: install the package check, and run configure again.' >&2; exit 1

.PHONY: list-suites
list-suites:
	@printf '%s\n' $(suites)

# Builds again in coverage-build/, runs the tests and reports the share of lib/ that they reach.
.PHONY: coverage
coverage:
	+@'$(srcdir)/tests/coverage' coverage-build

# Housekeeping

clean-local:
	rm -rf manual coverage-build

distclean-local:
	rm -rf bench-data rmse-by-time.svg

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/$(soname)' '$(DESTDIR)$(libdir)/libquern-shared.so'
	-rmdir '$(DESTDIR)$(pkgincludedir)'

# Some directories are distributed whole, and a build in the source tree leaves things in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	cd '$(distdir)' && rm -f $(examples) $(bench_programs)
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \
	    -o -name '*.log' -o -name '*.trs' \) -prune -exec rm -rf {} +
