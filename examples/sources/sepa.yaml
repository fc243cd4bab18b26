# River levels in Scotland, from the Scottish Environment Protection Agency.
# Other KiWIS servers answer alike: each series has its rows as arrays, and the
# names of their cells in one string.
sources:
  sepa:
    url: https://timeseries.sepa.org.uk/KiWIS/KiWIS?service=kisters&type=queryServices&datasource=0&request=getTimeseriesValues&ts_path=1/{device}/SG/15m.Cmd&from={from}&to={to}&returnfields=Timestamp,Value&metadata=true&md_returnfields=station_no,stationparameter_name,ts_unitsymbol&format=json
    devices: ["116011", "10048"]
    period: 15m
    rate: 1/s
    records: |
      .[] as $series
      | ($series.columns | split(",")) as $names
      | $series.data[]
      | [$names, .] | transpose | map({(.[0]): .[1]}) | add
      | . + {station: $series.station_no, parameter: $series.stationparameter_name, unit: $series.ts_unitsymbol}
    time: .Timestamp
    device: .station
    key: .parameter
    values: "{value: .Value, unit}"
