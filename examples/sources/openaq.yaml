# Air quality from OpenAQ, which needs a free API key. A device here is one
# sensor; the rows do not name it, so they belong to the one that was asked for.
sources:
  air:
    url: https://api.openaq.org/v3/sensors/{device}/measurements?datetime_from={from}&datetime_to={to}&limit={limit}&page={page}
    devices: ["3917"]
    auth:
      api_key: ${OPENAQ_API_KEY}
    limit: 1000
    rate: 30/m
    records: .results[]
    time: .period.datetimeFrom.utc
    values: "{value, parameter: .parameter.name, unit: .parameter.units}"
