# Levels and flows of every active Rivermap station over the last hour. Station
# and unit are the names of objects, so records copies them into each row.
sources:
  rivermap:
    url: https://api.rivermap.org/v2/stations/readings?from=60&to=60
    auth:
      api_key:
        header: X-Key
        value: ${RIVERMAP_API_KEY}
    policy: fixed
    interval: 15m
    records: |
      .readings | to_entries[] | .key as $station
      | .value | to_entries[] | .key as $unit
      | .value[] | . + {$station, $unit}
    time: .ts
    device: .station
    key: .unit
    values: "{value: .v, unit}"
