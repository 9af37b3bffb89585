dnl Finds Slurm's source and plugin folder, and checks that they are of one release.
AC_DEFUN([SLEDGER_SLURM], [
AC_ARG_WITH([slurm-source],
  [AS_HELP_STRING([--with-slurm-source=DIR],
    [the configured source of the installed Slurm; without it no plugin is built])],
  [], [with_slurm_source=no])
AC_ARG_WITH([slurm-plugindir],
  [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where to install the plugins @<:@Slurm's own folder@:>@])],
  [slurmplugindir=$withval])
AC_ARG_VAR([SACCT], [Slurm's sacct, which the controller runs; sledgerd looks for Slurm's commands beside it])
AC_ARG_VAR([SLURM_PROGRAM], [an installed Slurm program, whose release the source must match])

AS_IF([test "$with_slurm_source" != no], [
  how_to_get="On Debian or Ubuntu: apt-get source slurm-wlm. On an RPM system: rpmbuild -bp on the
source RPM. Otherwise use the tarball that Slurm was built from. Run ./configure in that tree,
then pass it as --with-slurm-source=DIR."

  AS_IF([test ! -f "$with_slurm_source/src/slurmctld/slurmctld.h"],
    [AC_MSG_ERROR([$with_slurm_source is not a Slurm source tree.
$how_to_get])])
  SLURM_SOURCE=`cd "$with_slurm_source" && pwd`
  AS_IF([test ! -f "$SLURM_SOURCE/config.h"],
    [AC_MSG_ERROR([$SLURM_SOURCE has no config.h. Run ./configure there first; it need not be built.])])

  AC_PATH_PROGS([SLURM_PROGRAM], [slurmctld slurmd sinfo], [], [$PATH:/usr/sbin:/usr/local/sbin])
  AS_IF([test -z "$SLURM_PROGRAM"],
    [AC_MSG_ERROR([Slurm is not installed here. Install it, or set SLURM_PROGRAM=/path/to/slurmctld.])])

  AC_MSG_CHECKING([that the Slurm source matches $SLURM_PROGRAM])
  SLURM_VERSION=`sed -n 's/^#define SLURM_VERSION_STRING "\(.*\)"/\1/p' "$SLURM_SOURCE/config.h"`
  installed=`"$SLURM_PROGRAM" -V 2>/dev/null | sed 's/.* //'`
  AS_IF([test -n "$installed" && test "$installed" = "$SLURM_VERSION"], [AC_MSG_RESULT([$SLURM_VERSION])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([the source is Slurm $SLURM_VERSION, but Slurm $installed is installed. Slurm loads only plugins
built for its very release. Get the source of $installed.
$how_to_get])])

  AC_MSG_CHECKING([for Slurm's plugin folder])
  slurm_prefix=`AS_DIRNAME(["$SLURM_PROGRAM"])`/..
  dnl Slurm's own build and RPMs, SchedMD's Debian packages, and Debian's.
  for folder in "$slurm_prefix"/lib*/slurm "$slurm_prefix"/lib/*/slurm "$slurm_prefix"/lib/*/slurm-wlm; do
    AS_IF([test -z "$slurmplugindir" && test -f "$folder/priority_multifactor.so"],
      [slurmplugindir=`cd "$folder" && pwd`])
  done
  AS_IF([test -z "$slurmplugindir"], [AC_MSG_ERROR([not found; pass --with-slurm-plugindir=DIR])])
  AC_MSG_RESULT([$slurmplugindir])

  AC_PATH_PROG([SACCT], [sacct], [], [`cd "$slurm_prefix" && pwd`/bin:$PATH])
  AS_IF([test -z "$SACCT"], [AC_MSG_ERROR([sacct is not installed here. Install it, or set SACCT=/path/to/sacct.])])
], [
  AC_MSG_NOTICE([no --with-slurm-source: building the command and sledgerd, but no plugin])
  AC_PATH_PROG([SACCT], [sacct], [/usr/bin/sacct])
])
dnl systemd gives a service a PATH of its own, which lacks a Slurm in /opt.
AC_SUBST([slurmbindir], [`AS_DIRNAME(["$SACCT"])`])

AM_CONDITIONAL([WITH_PLUGINS], [test "$with_slurm_source" != no])
AC_SUBST([SLURM_SOURCE])
AC_SUBST([SLURM_VERSION])
dnl As in 2205; 0 without Slurm.
AC_SUBST([SLURM_RELEASE], [`echo "${SLURM_VERSION:-0}" | cut -d. -f1,2 | tr -d .`])
AC_SUBST([slurmplugindir])
])
