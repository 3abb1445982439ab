# The real compiler, except that a library is built once for all tests if its text and flags are the
# same and it reads no header of a test's. Nearly every new cache needs the emulator's runtime, which
# takes two seconds, and many runs tune the same kernel.
# shared_builds.py sets `real`, `builds` and `package`.
case "$*" in
  */emulator/native/*.cpp\ -o\ * | */cpu/roofline/loops.cpp\ -o\ *) ;;
  *" -I$package/"*/building-*/source0.cpp\ -o\ *) ;;
  *) exec "$real" "$@" ;;
esac

asked= options= previous= text=/dev/null
for argument; do
  case $previous:$argument in
    -o:*) library=$argument ;;
    *:*/building-*/source0.cpp) text=$argument ;;
    *:-ffile-prefix-map=* | *:-L*) ;;
    *) asked="$asked $argument" ;;
  esac
  case $argument in
    -std=* | -O* | -m* | -f[!f]* | -ffp-* | -I*) options="$options $argument" ;;
  esac
  previous=$argument
done
kept=$builds/$(printf %s "$asked" | cat - "$text" | sha256sum | cut -c-32)

if [ -e "$kept.so" ]; then
  cat "$kept.log" >&2  # which lists the headers
  exec cp "$kept.so" "$library"
fi

# To read the SIMD header takes longer than to compile most kernels, so it is precompiled. A compiler
# that finds the result unfit reads the text instead.
: >"$kept.$$"
opening=$(sed -nE '/^(\/\/.*)?$/d; p; /^#define TW_/!q' "$text")
if [ "${opening##*#}" = 'include "tilewright_simd.h"' ] && [ "${package%% *}" = "$package" ]; then
  header=$builds/$(printf %s "$options$opening" | sha256sum | cut -c-32).h
  if [ -e "$header.log" ]; then
    set -- -include "$header" "$@"
    cat "$header.log" >"$kept.$$"
  elif mkdir "$header.claim" 2>/dev/null; then
    printf '%s\n' "$opening" >"$header"
    "$real" $options -H -x c++-header "$header" -o "$header.gch" 2>"$header.$$" &&
      mv "$header.$$" "$header.log"
  fi
fi
"$real" "$@" 2>>"$kept.$$"
status=$?
sed -i '/^[!x] .*\.gch$/d' "$kept.$$"
cat "$kept.$$" >&2
if [ $status = 0 ] && { [ "$text" = /dev/null ] || ! grep -q "^\.* .*/pytest-" "$kept.$$"; }; then
  mv "$kept.$$" "$kept.log" && cp "$library" "$kept.$$" && mv "$kept.$$" "$kept.so"
fi
exit $status
