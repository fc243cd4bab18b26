# River flow (00060) and stage (00065) from the US Geological Survey's OGC API,
# as GeoJSON with a feature for each reading. It allows about 50 requests an hour;
# for more, get a key at https://api.waterdata.usgs.gov/signup and set auth.api_key.
sources:
  usgs:
    url: https://api.waterdata.usgs.gov/ogcapi/v1/collections/continuous/items?f=json&monitoring_location_id={devices}&parameter_code=00060,00065&time={from}/{to}&limit={limit}
    devices: [USGS-01491000, USGS-01645000]
    period: 15m
    silent_after: 6h # readings are published an hour or two late
    limit: 10000
    rate: 2/s
    paging:
      next: .links | map(select(.rel == "next")) | .[0].href
    records: .features[].properties
    time: .time
    device: .monitoring_location_id
    key: '"\(.parameter_code)-\(.time_series_id)"' # a site may measure one parameter with two sensors
    values: |
      {
        parameter: .parameter_code, value: (.value | number), unit: .unit_of_measure,
        approval: .approval_status, qualifier
      }
