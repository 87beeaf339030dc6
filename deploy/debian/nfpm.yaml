# `make dist` runs this from the top of the checkout, with ARCH and VERSION set.
name: bfproxy
arch: ${ARCH}
version: ${VERSION}
section: database
priority: optional
maintainer: bfproxy maintainers <root@localhost>
description: |
  proxy that gives plain Redis the BF.* commands of RedisBloom
  bfproxy keeps Bloom filters in ordinary Redis keys, answers as the module
  does, and relays every other command.
suggests:
  - redis-server
contents:
  - src: dist/bfproxy-linux-${ARCH}
    dst: /usr/bin/bfproxy
    expand: true
  - src: config.yaml
    dst: /etc/bfproxy/config.yaml
    type: config
  - src: deploy/debian/bfproxy.service
    dst: /lib/systemd/system/bfproxy.service
  - src: docs/*.md
    dst: /usr/share/doc/bfproxy/
  - src: bin/completion/bash
    dst: /usr/share/bash-completion/completions/bfproxy
  - src: bin/completion/zsh
    dst: /usr/share/zsh/vendor-completions/_bfproxy
  - src: bin/completion/fish
    dst: /usr/share/fish/vendor_completions.d/bfproxy.fish
scripts:
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm
