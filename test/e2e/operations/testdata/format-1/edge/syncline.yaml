node: edge
data: data
listen: 127.0.0.1:0
collections:
  scratch: {keep: 1KB}
sources:
  river:
    url: ${PLATFORM}/{device}.json?start={from}&end={to}
    devices: [dam-1, dam-2]
    time: .ts
    since: 2026-01-01T00:00:00Z
flows:
  levels:
    services:
      double: {class: collect, reads: [river], jq: '{id, data: {twice: (.data.values.level * 2)}}'}
      publish: {class: analyze, after: [double], writes: doubled, jq: '{id, data}'}
peers:
  hub: {url: "${HUB}", token_file: token, collections: [river, notes]}
sinks:
  table:
    collection: notes
    sql: {url: "sqlite:table.sqlite", columns: {n: {value: .n, type: integer}}}
