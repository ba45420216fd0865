AC_INIT([cdcscope], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

dnl Homebrew keeps these out of the usual places, because macOS has older ones.
AC_PATH_PROG([BREW], [brew])
AS_IF([test -n "$BREW"], [
  brew_prefix=$("$BREW" --prefix)
  for keg in ncurses libpq sqlite; do
    PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$brew_prefix/opt/$keg/lib/pkgconfig
  done
  export PKG_CONFIG_PATH])

dnl LACKING(WHAT, DEBIAN PACKAGE, FEDORA PACKAGE, HOMEBREW FORMULA)
AC_DEFUN([LACKING], [lacking="${lacking:+$lacking, }$1" apt="$apt $2" dnf="$dnf $3" brew="$brew $4"])
dnl NEED_LIBRARY(VARIABLE, MODULE, and the same three)
AC_DEFUN([NEED_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [LACKING([$2], [$3], [$4], [$5])])])

lacking= apt= dnf= brew=
AS_IF([test -z "$PKG_CONFIG"], [LACKING([pkg-config], [pkg-config], [pkgconf], [pkgconf])])
NEED_LIBRARY([NCURSES], [ncursesw], [libncurses-dev], [ncurses-devel], [ncurses])
NEED_LIBRARY([LIBPQ], [libpq >= 14], [libpq-dev], [libpq-devel], [libpq])
NEED_LIBRARY([SQLITE], [sqlite3 >= 3.37], [libsqlite3-dev], [sqlite-devel], [sqlite])
NEED_LIBRARY([JANSSON], [jansson], [libjansson-dev], [jansson-devel], [jansson])
NEED_LIBRARY([SODIUM], [libsodium], [libsodium-dev], [libsodium-devel], [libsodium])
NEED_LIBRARY([TRE], [tre], [libtre-dev], [tre-devel], [tre])
AS_IF([test -n "$lacking"], [AC_MSG_ERROR([could not find $lacking
  Debian, Ubuntu:  apt-get install$apt
  Fedora:          dnf install$dnf
  Homebrew:        brew install$brew
For a library in another place, add the folder of its .pc file to PKG_CONFIG_PATH.])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([make check will need libcmocka-dev])])

dnl GNU libiconv's header may lie beside those of the libraries, and it renames the functions.
own_cppflags=$CPPFLAGS
CPPFLAGS="$LIBPQ_CFLAGS $SQLITE_CFLAGS $JANSSON_CFLAGS $NCURSES_CFLAGS $CPPFLAGS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <iconv.h>], [return !iconv_open("", "")])], [],
  [AC_SUBST([ICONV_LIBS], [-liconv])])
CPPFLAGS=$own_cppflags

AC_CHECK_MEMBER([struct stat.st_mtim], [],
  [AC_DEFINE([st_mtim], [st_mtimespec], [The name that macOS has for it.])], [#include <sys/stat.h>])
AC_CHECK_DECLS([environ], [], [], [#include <unistd.h>])

AC_ARG_VAR([PYTHON], [a Python with pytest and psycopg2, for make check])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
