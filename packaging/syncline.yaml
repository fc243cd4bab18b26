# yaml-language-server: $schema=/usr/share/syncline/syncline.schema.json
#
# The manual is in /usr/share/doc/syncline. After a change:
#   sudo systemctl reload syncline
# Secrets go in syncline.env beside this file, as lines of NAME=VALUE.

data: /var/lib/syncline

# For a hub, write :7380 to take connections from other machines, over TLS.
listen: 127.0.0.1:7380
