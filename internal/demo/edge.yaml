node: edge
data: data
listen: "$LISTEN"

sources:
  meters:
    url: $PLATFORM/devices/{device}/readings?start={from}&end={to}
    devices: [meter-1, meter-2, meter-3]
    records: .data[]
    time: .ts
    values: '{kw: .flow}'
    period: 5s
    since: 1h
    collection: readings

peers:
  hub:
    url: $HUB
    token: $TOKEN
    collections: {tariffs: pull, readings: push, control: push}

