# The same file on every gateway. Beside it lie two of the gateway's own:
# token, from the hub, and devices.csv.
node: ${NODE}

collections:
  readings: {keep: 500MB}
  acks: {keep: 30d}
  device-status: {keep: 30d}
  tariffs: {read_only: true}
  setpoints: {read_only: true}

sources:
  meters:
    url: ${PLATFORM}/devices/{device}/readings?start={from}&end={to}
    devices: devices.csv
    records: .data[]
    time: .ts
    period: 15m
    since: 1d
    silent_after: 2h
    collection: readings
    prefix: "{node}/"

flows:
  # Acknowledges each setpoint once it is in force, and never one that has expired.
  # Put the program that applies it in place of jq.
  apply:
    trigger:
      change: [setpoints]
    services:
      acknowledge:
        class: control
        reads:
          - {collection: setpoints, prefix: "{node}/", valid: {from: .from, until: .until}}
        writes: acks
        jq: 'select(.data) | {id, data: {applied: .data.limitKW}}'

peers:
  hub:
    url: ${HUB}
    token_file: token
    collections:
      readings: {direction: push, prefix: "{node}/"}
      acks: {direction: push, prefix: "{node}/"}
      device-status: {direction: push, prefix: "{node}/"}
      tariffs: pull
      setpoints: {direction: pull, prefix: "{node}/"}
