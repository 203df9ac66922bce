#!/usr/bin/env bash
# Makes a private authority, a server certificate and a first token.
set -euo pipefail
if [ $# -lt 1 ] || [ -e "$1" ]; then
  echo "Usage: $0 NEW_FOLDER [HOST_NAME_OR_IP...]" >&2
  echo "The certificate lists those hosts, and always localhost, 127.0.0.1 and faithsteer (the Kubernetes Service)." >&2
  exit 2
fi
folder=$1
shift

names=DNS:localhost,IP:127.0.0.1,DNS:faithsteer
for host in "$@"; do
  if [[ $host =~ ^[0-9.]+$|: ]]; then names+=",IP:$host"; else names+=",DNS:$host"; fi
done

mkdir -m 700 "$folder"
trap 'rm -r "$folder"' ERR
openssl ecparam -name prime256v1 -genkey -noout -out "$folder/ca.key"
openssl ecparam -name prime256v1 -genkey -noout -out "$folder/tls.key"
openssl req -x509 -key "$folder/ca.key" -days 825 -subj "/CN=FaithSteer authority" -out "$folder/ca.crt"
openssl req -x509 -key "$folder/tls.key" -days 825 -subj "/CN=faithsteer" -out "$folder/tls.crt" \
  -CA "$folder/ca.crt" -CAkey "$folder/ca.key" \
  -addext "subjectAltName=$names" -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth
# Clients trust this authority, so it should never sign anything else.
rm "$folder/ca.key"
openssl rand -hex 24 >"$folder/token"
echo "owner:$(<"$folder/token")" >"$folder/tokens"
# Compose mounts each file with its own mode, and the containers run as other users. The folder keeps them private.
chmod 644 "$folder"/*
echo "Clients need: --tls-ca $folder/ca.crt --token-file $folder/token"
