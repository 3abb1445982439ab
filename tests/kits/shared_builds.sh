# The real compiler, except that a library made only of the package's own files is built once for
# all tests. Nearly every new cache needs the emulator's runtime, which takes two seconds.
# shared_builds.py sets `real` and `builds`.
case "$*" in
  */emulator/native/*.cpp\ -o\ * | */backends/cpu/roofs.cpp\ -o\ *) ;;
  *) exec "$real" "$@" ;;
esac

asked= previous=
for argument; do
  if [ "$previous" = -o ]; then
    library=$argument
  elif [ "${argument#-ffile-prefix-map=}" = "$argument" ]; then
    asked="$asked $argument"
  fi
  previous=$argument
done
kept=$builds/$(printf %s "$asked" | cksum | tr ' ' -)

if [ -e "$kept.so" ]; then
  cat "$kept.log" >&2  # which lists the headers
  exec cp "$kept.so" "$library"
fi
"$real" "$@" 2>"$kept.$$"
status=$?
cat "$kept.$$" >&2
if [ $status = 0 ]; then
  mv "$kept.$$" "$kept.log" && cp "$library" "$kept.$$" && mv "$kept.$$" "$kept.so"
fi
exit $status
