# Price-based load response: from meter readings and a time-of-use tariff to a
# limit on the load in each period of the tariff. Hours are in UTC.
flows:
  load-response:
    trigger:
      change: [readings, tariffs]
      debounce: 1s
    deadline: 2s
    services:
      # Keeps each meter's latest reading in each hour of the week.
      load:
        class: collect
        reads: [readings]
        jq: |
          .data | select(.values.kw | type == "number")
          | (.time[:19] + "Z" | fromdate | strftime("%a-%H")) as $hour
          | {id: "\(.device)/\($hour)", data: {meter: .device, time, kw: .values.kw}}

      # The demand curve: at price p, customers draw a share a - b p of their usual load.
      price-curve:
        class: collect
        reads: [{collection: tariffs, prefix: curve, mode: all}]
        jq: '{id: "curve", data: (.data | {a, b, shift})}'

      # Of the tariffs in force, the one that began last.
      tariff:
        class: collect
        reads:
          - {collection: tariffs, prefix: tou/, mode: all, valid: {from: .from, until: .until}}
        slurp: true
        jq: 'max_by(.data.from) | values | {id: "tariff", data: (.data | {base, periods})}'

      # An outside program. It reads the week of readings that load keeps.
      forecast:
        class: analyze
        after: [load]
        reads: [{collection: load-response-collect, prefix: load/, mode: all}]
        run: [go, run, ./forecast]

      # e[i][j] is the relative change of load in period i for one of price in period j.
      # The diagonal is the curve's own elasticity; a share, shift, moves to the other periods.
      elasticity:
        class: analyze
        after: [price-curve, tariff]
        slurp: true
        jq: |
          (map({(.id): .data}) | add) as {$curve, $tariff}
          | select($curve and $tariff)
          | ($tariff.periods | map_values(-$curve.b * .price / ($curve.a - $curve.b * .price))) as $own
          | {id: "matrix", data: ($own | with_entries(.key as $i | .value = ($own | with_entries(
              if .key != $i then .value *= -$curve.shift / (($own | length) - 1) end))))}

      # The load in period i becomes q[i] (1 + sum of e[i][j] (p[j] - base) / base).
      response:
        class: analyze
        after: [forecast, elasticity, tariff]
        slurp: true
        jq: |
          (map({(.id): .data}) | add) as {$forecast, $matrix, $tariff}
          | select($forecast and $matrix and $tariff)
          | $tariff.periods | to_entries[]
          | (.value.hours | map($forecast.kw[.]) | add / length) as $kw
          | ([$matrix[.key] | to_entries[] | .value * ($tariff.periods[.key].price / $tariff.base - 1)] | add) as $change
          | {id: .key, data: {hours: .value.hours, forecastKW: $kw, changeKW: ($kw * $change)}}

      # Changes of under 1% are not worth acting on.
      control:
        class: control
        after: [response]
        writes: control
        prefix: "{node}/"
        jq: |
          {id, data: (.data | {
            hours,
            action: (if (.changeKW | fabs) <= 0.01 * .forecastKW then "hold" elif .changeKW < 0 then "shed" else "restore" end),
            forecastKW: (.forecastKW * 10 | round / 10),
            limitKW: ((.forecastKW + .changeKW) * 10 | round / 10)})}
