# Half-hourly electricity use from Octopus Energy. The account's developer page
# shows the API key, the meter point (MPAN) and the meter's serial number.
sources:
  electricity:
    url: https://api.octopus.energy/v1/electricity-meter-points/${OCTOPUS_MPAN}/meters/{device}/consumption/?period_from={from}&period_to={to}&page_size=1000
    devices: ["${OCTOPUS_SERIAL}"]
    auth:
      basic:
        user: ${OCTOPUS_API_KEY}
    period: 30m
    paging:
      next: .next
    records: .results[]
    time: .interval_start
