#!/usr/bin/env bash
# Installs Ollama, llama.cpp and one small model under .tools/, for the tests of re-runs.
# Needs micromamba. What is already there is kept, and nothing is left running.
set -euo pipefail
cd "$(dirname "$0")/.."
tools="$PWD/.tools"
mkdir -p "$tools"

install() {
  [[ -e "$tools/$1/installed" ]] && return
  rm -rf "${tools:?}/$1"
  micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$2"
  touch "$tools/$1/installed"
}

# Ollama turns the published weights into the GGUF file that both servers load.
convert() (
  cat >"$tools/weights/Modelfile" <<'MODELFILE'
FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER num_ctx 512
MODELFILE
  port=$(.venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export HOME="$tools/weights" OLLAMA_HOST="127.0.0.1:$port" OLLAMA_MODELS="$tools/models" OLLAMA_NO_CLOUD=1
  "$tools/ollama/bin/ollama" serve >"$tools/ollama.log" 2>&1 &
  trap 'kill $! && wait $!' EXIT
  for _ in {1..300}; do
    "$tools/ollama/bin/ollama" list &>/dev/null && break
    sleep 0.1
  done
  "$tools/ollama/bin/ollama" create smol --quantize q8_0 --file "$tools/weights/Modelfile" \
    &>>"$tools/ollama.log" ||
    { tail "$tools/ollama.log" >&2 && exit 1; }
  "$tools/ollama/bin/ollama" show --modelfile smol | sed -n 's/^FROM //p' >"$tools/weights/blob"
)

# In one prefix, the libraries of llama.cpp crash Ollama's runner.
install ollama 'ollama=0.24.0=cpu*'
install llama.cpp 'llama.cpp=9222=cpu*'

if [[ ! -e "$tools/models/smol.gguf" ]]; then
  rm -rf "$tools/models"
  HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 .venv/bin/hf download --quiet HuggingFaceTB/SmolLM2-135M-Instruct \
    config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json \
    --local-dir "$tools/weights" >/dev/null
  convert
  ln "$(cat "$tools/weights/blob")" "$tools/models/smol.gguf"
  find "$tools/models/blobs" -type f -size +1M -links 1 -delete
  rm -rf "$tools/weights"
fi
