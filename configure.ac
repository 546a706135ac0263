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

AC_ARG_ENABLE([tests], [AS_HELP_STRING([--disable-tests], [do without Criterion and the unit tests])])
AS_IF([test "$enable_tests" != no], [NEED([CRITERION], [criterion], [libcriterion-dev])])
AM_CONDITIONAL([UNIT_TESTS], [test "$enable_tests" != no])

AS_IF([test -n "$missing"],
    [AC_MSG_ERROR([missing packages. On Debian and Ubuntu: apt-get install$missing])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
