AC_PREREQ([2.69])
AC_INIT([mpi-perftest], [0.1.0])
AC_CONFIG_SRCDIR([src/perf/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=PREFIX], [build the worker against this UCX])],
    [UCX_CFLAGS="-isystem $withval/include"
     UCX_LIBS="-L$withval/lib -Wl,-rpath,$withval/lib -lucp -luct -lucs"])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=PREFIX], [build perftest against this Open MPI])],
    [MPI_CFLAGS="-isystem $withval/include"
     MPI_LIBS="-L$withval/lib -Wl,-rpath,$withval/lib -lmpi"])

dnl NEED(VARIABLE, pkg-config modules, Debian package)
missing=
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
NEED([UCX], [ucx >= 1.13], [libucx-dev])
NEED([MPI], [ompi-c >= 4.1], [libopenmpi-dev])
NEED([NUMA], [numa], [libnuma-dev])
NEED([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
NEED([YAML], [yaml-0.1], [libyaml-dev])
NEED([JANSSON], [jansson >= 2.14], [libjansson-dev])

AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"], [missing="$missing libgomp1"])

dnl WANT(VARIABLE, pkg-config module, option): used where it is found, unless --without-option.
AC_DEFUN([WANT], [AC_ARG_WITH([$3], [AS_HELP_STRING([--without-$3], [do without $2, even if it is there])])
    AS_IF([test "$with_$3" != no],
        [PKG_CHECK_MODULES([$1], [$2], [AC_DEFINE([HAVE_$1], [1], [$2 is there.]) with_$3=yes],
            [AS_IF([test "$with_$3" = yes], [AC_MSG_ERROR([$2 is missing])]); with_$3=no])])])
WANT([URING], [liburing], [uring])
WANT([OPENCL], [OpenCL], [opencl])

AM_CONDITIONAL([NATIVE], [test "$cross_compiling" != yes])

AC_ARG_ENABLE([tests], [AS_HELP_STRING([--disable-tests], [do without Criterion and the unit tests])])
AS_IF([test "$enable_tests" != no], [NEED([CRITERION], [criterion], [libcriterion-dev])])
AM_CONDITIONAL([UNIT_TESTS], [test "$enable_tests" != no])

AS_IF([test -n "$missing"],
    [AC_MSG_ERROR([missing packages. On Debian and Ubuntu: apt-get install$missing])])

AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [do without CUDA, even if nvcc is there])])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags; by default -O3 -arch=all-major])
AS_IF([test "$with_cuda" = no || test "$cross_compiling" = yes], [NVCC=],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])])
AS_IF([test "$with_cuda" = yes && test -z "$NVCC"], [AC_MSG_ERROR([nvcc is missing])])
: ${NVCCFLAGS:=-O3 -arch=all-major}
dnl Only the module itself shows whether nvcc, the host's compiler, CUB and each architecture agree.
dnl It takes a while, so it is left for make to find.
AC_SUBST([CUDA_FLAGS], ["-I$srcdir/src -shared -Xcompiler -fPIC"])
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
AC_MSG_NOTICE([io_uring: $with_uring; OpenCL: $with_opencl; CUDA: ${NVCC:-no}])
