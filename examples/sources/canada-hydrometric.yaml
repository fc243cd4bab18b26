# Water level and discharge from Environment and Climate Change Canada. One CSV
# file holds the latest readings of every station in a province, so there are no
# devices to list and no time range to ask for.
sources:
  eccc:
    url: https://dd.weather.gc.ca/today/hydrometric/csv/NL/hourly/NL_hourly_hydrometric.csv
    policy: fixed
    interval: 1h
    format: csv
    time: .Date
    device: .ID
    # The header has Grade twice; the second, of the discharge, is Grade_2.
    values: |
      {
        level: (."Water Level / Niveau d'eau (m)" | number), levelGrade: .Grade,
        discharge: (."Discharge / Débit (cms)" | number), dischargeGrade: .Grade_2
      }
