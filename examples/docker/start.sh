# Links the package into n8n's folder, and runs the command that it is given. That folder is a
# volume, which hides what an image puts there and may hold an earlier version of the package.
set -eu
modules="${N8N_USER_FOLDER:-$HOME}/.n8n/nodes/node_modules"
mkdir -p "$modules"
rm -rf "$modules/n8n-nodes-semantik"
ln -s "$(dirname "$0")/package" "$modules/n8n-nodes-semantik"
exec "$@"
