# River levels and rainfall in England, from the Environment Agency's
# flood-monitoring API, as CSV with a row for each measure and time.
# A measure's URL ends in STATION-PARAMETER-..., which gives device and key.
sources:
  ea:
    url: https://environment.data.gov.uk/flood-monitoring/id/stations/{device}/readings.csv?since={from}&_limit={limit}&_offset={offset}
    devices: [E1660, 2432TH]
    period: 15m
    silent_after: 36h # gauges upload once or twice a day, unless a flood threatens
    limit: 10000
    rate: 2/s
    format: csv
    time: .dateTime
    device: .measure | split("/")[-1] | split("-")[0]
    key: .measure | split("/")[-1] | split("-")[1:] | join("-")
    values: "{value: (.value | number)}"
