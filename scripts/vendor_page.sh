#!/bin/sh
# Writes the page's libraries, cut down to what it uses, and their licences. Needs npm.
set -eu
page=$(cd "$(dirname "$0")/../app/wordspan/assets/page" && pwd)
libraries="mediabunny@1.66.7 idb-keyval@6.3.0"
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

npm install --silent --prefix . $libraries esbuild@0.28.2
cat > entry.js << 'END'
export {
  ADTS, FLAC, MATROSKA, MP3, MP4, OGG, QTFF, WAVE, WEBM, AudioSampleSink, BlobSource, BufferTarget,
  EncodedAudioPacketSource, EncodedPacket, Input, Output, WavOutputFormat,
} from "mediabunny";
export { clear, createStore, delMany, get, getMany, keys, set, setMany } from "idb-keyval";
END
npx esbuild entry.js --bundle --minify --format=esm --legal-comments=none --log-level=error \
    --platform=browser --external:node:* --outfile="$page/vendor.js" \
    --banner:js="// $libraries. See vendor.txt. scripts/vendor_page.sh writes both."
for library in $libraries; do
    folder=node_modules/${library%@*}
    echo "$library, unchanged. Its source: $(node -p "require('./$folder/package.json').homepage")"
    echo && cat "$folder"/LICEN?E && echo
done > "$page/vendor.txt"
