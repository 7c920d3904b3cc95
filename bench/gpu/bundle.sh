#!/bin/sh
# Packs all that the GPU comparison needs on a machine with PyTorch but no network. There:
#     tar xf baton-gpu.tar.xz && python3 baton-gpu/compare.py
# README.md says what the folder MODELS holds.
set -eu
here=$(dirname "$0")
models=${1:?usage: bench/gpu/bundle.sh MODELS [PROGRAM [ARCHIVE]]}
program=${2:-build/baton}
archive=${3:-build/baton-gpu.tar.xz}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
bundle=$stage/baton-gpu
mkdir -p "$bundle/lib" "$bundle/models"

strip -o "$bundle/lib/baton" "$program"
# The C and C++ libraries must be the machine's own, since its driver was built for them.
ldd "$program" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so/ { print $3 }' |
  xargs -r -I{} cp -L {} "$bundle/lib"
cat > "$bundle/baton" <<'END'
#!/bin/sh
lib=$(dirname "$0")/lib
LD_LIBRARY_PATH=$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$lib/baton" "$@"
END
chmod +x "$bundle/baton"

cp "$here/compare.py" "$here/variants.py" "$bundle"
cp "$models/gpu_peers.py" "$bundle/models"
for model in resnet50 mobilenet_v2 bert_base; do
  cp "$models/$model.relay" "$models/$model.json" "$bundle/models"
done
tar -C "$stage" -caf "$stage/$(basename "$archive")" baton-gpu
mv "$stage/$(basename "$archive")" "$archive"
du -h "$archive"
