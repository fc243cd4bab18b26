# River flow and stage from the US Geological Survey's instantaneous values.
# The response has a series for each site and variable, with its points inside.
sources:
  usgs:
    url: https://waterservices.usgs.gov/nwis/iv/?format=json&sites={devices}&parameterCd=00060,00065&startDT={from}&endDT={to}
    devices: ["01491000", "01645000"]
    period: 15m
    rate: 2/s
    records: |
      .value.timeSeries[]
      | .sourceInfo.siteCode[0].value as $site
      | .variable as $variable
      | .values[]
      | .method[0].methodID as $method
      | .value[]
      | {
          $site, $method, dateTime, qualifiers,
          variable: $variable.variableCode[0].value,
          unit: $variable.unit.unitCode,
          value: (.value | tonumber | if . == $variable.noDataValue then null end)
        }
    time: .dateTime
    device: .site
    key: '"\(.variable)-\(.method)"' # a site may measure one variable with two sensors
    values: "{variable, value, unit, qualifiers}"
