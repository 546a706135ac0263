AC_PREREQ([2.69])
AC_INIT([mpi-perftest], [0.2.0])
AC_CONFIG_SRCDIR([src/perf/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_CACHE_CHECK([whether $CC is GCC 16 or Clang 22, or later], [perftest_cv_new_compiler],
    [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
int unused;]])], [perftest_cv_new_compiler=yes], [perftest_cv_new_compiler=no])])
AS_IF([test "$perftest_cv_new_compiler" = no],
    [AC_MSG_ERROR([the build needs GCC 16 or later, or Clang 22, and $CC is $($CC -dumpversion); name another with CC=])])
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

dnl UNDER(VARIABLE, library, libraries): takes the library from the prefix in $withval. As on Debian, that
dnl may hold only a link to the file that is loaded.
AC_DEFUN([UNDER], [AS_IF([test -e "$withval/lib64/lib$2.so"], [folder=$withval/lib64], [folder=$withval/lib])
    $1_CFLAGS="-isystem $withval/include"
    $1_LIBS="-L$folder -Wl,-rpath,$folder:$(dirname "$(realpath -m "$folder/lib$2.so")") $3"])
AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=PREFIX], [build the worker against this UCX])],
    [UNDER([UCX], [uct], [-lucp -luct -lucs])
     version=$(awk '/define UCT_VERNO_M(AJ|IN)OR/ { printf "%s%s", dot, $3; dot = "." }' "$withval/include/uct/api/version.h")
     AS_VERSION_COMPARE([${version:-0}], [1.12],
        [AC_MSG_ERROR([UCX 1.12.1 or later is needed, and $withval has ${version:-none}])])])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=PREFIX], [build perftest against this Open MPI or MPICH])],
    [UNDER([MPI], [mpi], [-lmpi])
     AS_IF([test ! -e "$withval/include/mpi.h"], [AC_MSG_ERROR([$withval has no include/mpi.h])])])

dnl LACK(what, Debian package, RPM package)
lacking= missing= missing_rpms=
AC_DEFUN([LACK], [lacking="$lacking
  $1" missing="$missing $2" missing_rpms="$missing_rpms[]m4_ifval([$3], [ $3])"])
dnl NEED(VARIABLE, pkg-config module and its version, what, Debian package, RPM package)
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [],
    [found=$($PKG_CONFIG --modversion m4_bpatsubst([$2], [ .*]) 2>/dev/null)
     LACK([$3${found:+ (found $found)}], [$4], [$5])])])
dnl UCX 1.12.1 calls itself 1.12.
NEED([UCX], [ucx >= 1.12], [UCX 1.12.1 or later], [libucx-dev], [ucx-devel])
PKG_CHECK_EXISTS([ompi-c >= 4.1], [mpi=ompi-c], [PKG_CHECK_EXISTS([mpich >= 3.4], [mpi=mpich], [mpi=ompi-c])])
AS_IF([test $mpi = mpich], [PKG_CHECK_MODULES([MPI], [mpich])],
    [NEED([MPI], [ompi-c >= 4.1], [Open MPI 4.1 or MPICH 3.4 or later: load its module or give --with-mpi],
        [libopenmpi-dev], [openmpi-devel])])
NEED([NUMA], [numa], [libnuma], [libnuma-dev], [numactl-devel])
NEED([HWLOC], [hwloc >= 2.0], [hwloc 2.0 or later], [libhwloc-dev], [hwloc-devel])
NEED([YAML], [yaml-0.1], [libyaml], [libyaml-dev], [libyaml-devel])
NEED([GLIB], [glib-2.0 >= 2.56], [GLib 2.56 or later], [libglib2.0-dev], [glib2-devel])
NEED([JANSSON], [jansson >= 2.13], [Jansson 2.13 or later], [libjansson-dev], [jansson-devel])
dnl With these, a call that GLib 2.56 lacks draws a warning on any machine.
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56"

dnl Before glibc 2.34, each has a library of its own.
AC_SEARCH_LIBS([shm_unlink], [rt])
AC_SEARCH_LIBS([dlsym], [dl])

AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"], [LACK([a compiler with OpenMP], [libgomp1], [libgomp])])

dnl BUILDS(VARIABLE, source, function): succeeds if the source compiles and the library links.
AC_DEFUN([BUILDS], [{ mkdir -p conftest.dir && echo '@%:@define HAVE_$1 1' >conftest.dir/config.h &&
    $CC -D_GNU_SOURCE -Iconftest.dir -I"$srcdir/src" $GLIB_CFLAGS $JANSSON_CFLAGS $NUMA_CFLAGS $HWLOC_CFLAGS $$1_CFLAGS \
        $CPPFLAGS -std=c23 $CFLAGS -Werror=implicit-function-declaration -fsyntax-only "$srcdir/$2" &&
    echo 'char $3(void); int main(void) { return $3(); }' >conftest.dir/link.c &&
    $CC $CFLAGS $LDFLAGS -o conftest.dir/link conftest.dir/link.c $$1_LIBS; } >&AS_MESSAGE_LOG_FD 2>&1])
dnl WANT(VARIABLE, pkg-config module, option, source, function): used where it is found and builds,
dnl unless --without-option.
AC_DEFUN([WANT], [AC_ARG_WITH([$3], [AS_HELP_STRING([--without-$3], [do without $2, even if it is there])])
    AS_IF([test "$with_$3" != no && test -z "$missing"],
        [PKG_CHECK_MODULES([$1], [$2],
            [AS_IF([BUILDS([$1], [$4], [$5])], [trouble=], [trouble="$4 does not build with it; config.log says why"])],
            [trouble="it is not installed"])
         AS_IF([test -z "$trouble"], [AC_DEFINE([HAVE_$1], [1], [$2 is there.]) with_$3=yes],
            [test "$with_$3" = yes], [AC_MSG_ERROR([cannot use $2: $trouble])],
            [AC_MSG_NOTICE([leaving $2 out: $trouble])
             with_$3=no $1_CFLAGS= $1_LIBS=])])])
WANT([URING], [liburing], [uring], [src/io/uring.c], [io_uring_queue_init])
WANT([OPENCL], [OpenCL], [opencl], [src/mem/opencl.c], [clGetPlatformIDs])
WANT([VERBS], [libibverbs librdmacm], [verbs], [src/transports/verbs_path.c], [rdma_create_id])
AM_CONDITIONAL([VERBS], [test "$with_verbs" = yes])
dnl MPI rows start Open MPI's ranks through a PMIx server of our own.
AS_IF([echo '@%:@include <mpi.h>' | $CC $MPI_CFLAGS $CPPFLAGS -dM -E - 2>&AS_MESSAGE_LOG_FD | grep -q OPEN_MPI],
    [WANT([PMIX], [pmix], [pmix], [src/perf/worker/pmix_server.c], [PMIx_server_init])
     trouble="they need PMIx (libpmix-dev, pmix-devel) when it is built"],
    [trouble="they need Open MPI, and it was built with another MPI" with_pmix=no
     AC_MSG_NOTICE([leaving MPI rows out: they need Open MPI])])
AC_DEFINE_UNQUOTED([MPI_ROWS_TROUBLE], ["$trouble"], [Why there are no MPI rows, if there are none.])
AM_CONDITIONAL([MPI_ROWS], [test "$with_pmix" = yes])

AM_CONDITIONAL([NATIVE], [test "$cross_compiling" != yes])

AC_ARG_ENABLE([tests], [AS_HELP_STRING([--disable-tests], [do without Criterion and the unit tests])])
AS_IF([test "$enable_tests" != no], [NEED([CRITERION], [criterion], [Criterion for the unit tests: --disable-tests does without], [libcriterion-dev], [])])
AM_CONDITIONAL([UNIT_TESTS], [test "$enable_tests" != no])

AS_IF([test -n "$missing"],
    [AC_MSG_ERROR([the build needs:$lacking
On Debian and Ubuntu: apt-get install$missing
${missing_rpms:+On RHEL and Fedora: dnf install$missing_rpms}])])

AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [do without CUDA, even if nvcc is there])])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags; by default -O3 -arch=all-major])
AS_IF([test "$with_cuda" = no || test "$cross_compiling" = yes], [NVCC=],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])])
AS_IF([test "$with_cuda" = yes && test -z "$NVCC"], [AC_MSG_ERROR([nvcc is missing])])
: ${NVCCFLAGS:=-O3 -arch=all-major}
dnl Only the module itself shows whether nvcc, the host's compiler, CUB and each architecture agree.
dnl It takes a while, so it is left for make to find.
AC_SUBST([CUDA_FLAGS], ["-std=c++20 -I$srcdir/src -shared -Xcompiler -fPIC"])
AS_IF([test -n "$NVCC"],
    [AC_MSG_CHECKING([whether $NVCC builds the CUDA module])
     AS_IF([$NVCC $NVCCFLAGS $CUDA_FLAGS -o perftest-cuda.so "$srcdir/src/mem/cuda_module.cu" >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AS_IF([test "$with_cuda" = yes], [AC_MSG_ERROR([nvcc cannot build the CUDA module; see config.log])])
         AC_MSG_WARN([leaving CUDA out; config.log says why, and NVCC or NVCCFLAGS may help])
         NVCC=])])
AM_CONDITIONAL([CUDA], [test -n "$NVCC"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([MPI rows: $with_pmix; verbs: $with_verbs; io_uring: $with_uring; OpenCL: $with_opencl; CUDA: ${NVCC:-no}])
