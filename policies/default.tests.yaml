# Example leads, and what default.yaml should do with them. `leadgate policy test` runs them.
tests:
  - name: a large buyer goes to the strategic team
    lead: {email: mira@alder.example, message: We need 400 seats across five locations}
    expect: {action: assign, team: strategic}
  - name: a large German buyer goes to DACH
    lead: {email: ilse@kranich.example, country: Germany, message: We need 400 seats across five locations}
    expect: {action: assign, team: dach}
  - name: a named account goes to its owner
    lead: {email: priya@brightmoor.example, message: "Can I get a demo?"}
    expect: {action: assign, owner: dana@seller.example}
  - name: someone we know stays with their owner
    lead: {email: sven@fjellby.example, country: NO, message: "Can I get a demo?"}
    person_owner: ada@seller.example
    expect: {action: merge, owner: ada@seller.example}
  - name: an embargoed country is blocked
    lead: {email: ana@isla.example, country: CU}
    expect: {action: block, rule: embargo}
  - name: an opt-out in the message is honoured
    lead: {email: eva@home.example, message: Please stop emailing me.}
    expect: {action: block, contact: no}
  - name: a threat goes to a person
    lead: {email: max@gorecorp.example, message: Refund me today or I will sue you.}
    expect: {action: review}
