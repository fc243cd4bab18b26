# The hub of a fleet. Gateways dial it, so it names none of them: each has a token.
node: hub
listen:
  address: ":7380"
  tls: true

collections:
  # The SQL tables below are the archive.
  readings: {keep: 90d}
  acks: {keep: 90d}
  device-status: {keep: 90d}

sinks:
  readings:
    sql:
      url: ${DATABASE_URL:-sqlite:fleet.sqlite}
      columns:
        gateway: $id | split("/")[0]
        device: .device
        time: {value: .time, type: time}
        reading: {value: .values, type: json}
  acks:
    sql:
      url: ${DATABASE_URL:-sqlite:fleet.sqlite}
  alerts:
    collection: device-status
    rows: select(.state != "online" or .previous)
    sql:
      url: ${DATABASE_URL:-sqlite:fleet.sqlite}
