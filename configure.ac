AC_PREREQ([2.69])
AC_INIT([sledger], [1.2.0])
AC_CONFIG_AUX_DIR([build-aux/automake])
AC_CONFIG_MACRO_DIR([build-aux])
AC_CONFIG_SRCDIR([common/settings/settings.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

dnl No config header: the plugins include Slurm's, which has that name.
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S

PKG_CHECK_MODULES([LEDGER], [sqlite3 >= 3.26 inih])
PKG_CHECK_MODULES([TOOLS], [json-c smartcols zlib libcurl munge nettle])
PKG_CHECK_MODULES([HTTPD], [libmicrohttpd])
PKG_CHECK_MODULES([MARIADB], [libmariadb], [MARIADB_CFLAGS="$MARIADB_CFLAGS -DHAVE_MARIADB"],
  [AC_MSG_NOTICE([without MariaDB's client library, clusters cannot share a budget])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wno-format-nonliteral -Wundef"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wwrite-strings -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl sshare and sacct load the plugins too, so slurmctld's functions must be bound only when called.
AS_CASE([$CFLAGS], [*-fno-plt*], [CFLAGS="$CFLAGS -fplt"])

AC_ARG_WITH([slurm-confdir],
  [AS_HELP_STRING([--with-slurm-confdir=DIR], [where slurm.conf is, without SLURM_CONF @<:@/etc/slurm@:>@])],
  [slurmconfdir=$withval], [slurmconfdir=/etc/slurm])
AC_SUBST([slurmconfdir])

SLEDGER_SLURM

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
