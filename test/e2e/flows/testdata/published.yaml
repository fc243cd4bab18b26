# The published price response business, in its two structures.
flows:
  serial:
    deadline: 1s
    speed: {read: 10MB/s, write: 5MB/s}
    services:
      load: {class: collect, jq: empty, estimate: {read: 20KB, exec: 150ms, write: 18KB}}
      price-curve: {class: collect, jq: empty, estimate: {read: 15KB, exec: 150ms, write: 15KB}}
      tariff: {class: collect, after: [load, price-curve], jq: empty, estimate: {read: 15KB, exec: 150ms, write: 15KB}}
      forecast: {class: analyze, after: [load, price-curve], jq: empty, estimate: {read: 30KB, exec: 250ms, write: 24KB}}
      elasticity: {class: analyze, after: [tariff], jq: empty, estimate: {read: 15KB, exec: 150ms, write: 12KB}}
      response: {class: analyze, after: [forecast, elasticity], jq: empty, estimate: {read: 40KB, exec: 150ms, write: 15KB}}
      control: {class: control, after: [response], jq: empty, estimate: {read: 18KB, exec: 150ms, write: 12KB}}
  parallel:
    deadline: 1s
    speed: {read: 10MB/s, write: 5MB/s}
    services:
      load: {class: collect, jq: empty, estimate: {read: 20KB, exec: 150ms, write: 18KB}}
      price-curve: {class: collect, jq: empty, estimate: {read: 15KB, exec: 150ms, write: 15KB}}
      tariff: {class: collect, jq: empty, estimate: {read: 15KB, exec: 150ms, write: 15KB}}
      forecast: {class: analyze, after: [load, price-curve, tariff], jq: empty, estimate: {read: 30KB, exec: 250ms, write: 24KB}}
      elasticity: {class: analyze, after: [load, price-curve, tariff], jq: empty, estimate: {read: 15KB, exec: 150ms, write: 12KB}}
      response: {class: analyze, after: [forecast, elasticity], jq: empty, estimate: {read: 40KB, exec: 150ms, write: 15KB}}
      control: {class: control, after: [response], jq: empty, estimate: {read: 18KB, exec: 150ms, write: 12KB}}
