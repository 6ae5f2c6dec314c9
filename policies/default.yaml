# yaml-language-server: $schema=policy.schema.json
# Leadgate's default policy. Put in your own teams, accounts and lists; docs/policy.md explains every key.
# A saved edit is live within two seconds. A bad one is refused, and `leadgate policy check` says why.
version: 1

lists:                              # inline, or the path of a text file with one entry a line
  blocked_domains: lists/blocked-domains.txt
  blocked_emails: [pest@mail.example]
  blocked_phrases: [guest post, quality backlinks]
  embargoed: [CU, IR, KP]

accounts:                           # named accounts; `leadgate import` adds more
  brightmoor.example: dana@seller.example

# Exact rules, in order. Every condition of a row must hold. No model is involved.
rules:
  - {id: unreachable,    when: {email: missing, phone: missing}, then: reject}
  - {id: blocked-domain, when: {domain: {in: blocked_domains}},  then: block}
  - {id: blocked-email,  when: {email: {in: blocked_emails}},    then: block}
  - {id: embargo,        when: {country: {in: embargoed}},       then: block}
  - {id: opted-out,      when: {consent: withdrawn},             then: block}
  - {id: blocked-phrase, when: {message: {has: blocked_phrases}}, then: reject}
  - {id: known-person,   when: {person_owner: present},          then: {assign: person_owner}}
  - {id: known-account,  when: {account_owner: present},         then: {assign: account_owner}}
  - {id: nordics,        when: {country: [SE, NO, DK, FI]},      then: {assign: nordics}}

# Model thresholds, in order. A row may mix probabilities with the facts that rules use.
thresholds:
  - {id: asks-no-contact, when: {contact_allowed.no: {above: 0.95}},  then: opt_out}
  - {id: contact-doubt,   when: {contact_allowed.yes: {below: 0.80}}, then: review}
  - {id: high-risk,       when: {brand_risk.high: {above: 0.80}},     then: review}
  - {id: risk-doubt,      when: {brand_risk.high: {above: 0.30}},     then: escalate}
  - {id: duplicate,       when: {duplicate.yes: {above: 0.98}},       then: merge}
  - {id: maybe-duplicate, when: {duplicate.yes: {above: 0.60}},       then: review}
  - {id: dach-strategic,  when: {owner.strategic: {above: 0.90}, country: [DE, AT, CH]}, then: {assign: dach}}
  - {id: strategic,       when: {owner.strategic: {above: 0.90}},     then: {assign: strategic}}
  - {id: mid-market,      when: {owner.mid_market: {above: 0.90}},    then: {assign: mid_market}}
  - {id: smb,             when: {owner.smb: {above: 0.90}},           then: {assign: smb}}
  - {id: partner,         when: {owner.partner: {above: 0.90}},       then: {assign: partner}}
  - {id: unsized,         when: {owner.unsized: {above: 0.90}},       then: {assign: qualifying}}
  - {id: not-sales,       when: {owner.not_sales: {above: 0.95}},     then: reject}
  - {id: needs-research,  when: {llm_required.yes: {above: 0.70}},    then: brief}

otherwise: escalate                 # no row chose an owner; with no LLM to ask, this becomes review
departed: [max@seller.example]      # their people and accounts are routed afresh
fallback_team: qualifying           # when nobody in the chosen team can take the lead

sizes:                              # where each segment starts; the larger of the two counts wins
  mid_market: {seats: 50, employees: 100}
  strategic: {seats: 250, employees: 1000}

teams:
  smb: [ada@seller.example, bo@seller.example, cy@seller.example]
  mid_market:
    - {email: di@seller.example, weight: 2}
    - {email: ed@seller.example, daily_cap: 25}
  strategic:
    - dana@seller.example
    - {email: flo@seller.example, away: [{from: 2027-08-02, to: 2027-08-20}]}
  partner: [gus@seller.example]
  dach: [hanna@seller.example]
  nordics: [ivar@seller.example, jon@seller.example, kaja@seller.example]
  qualifying: [lee@seller.example]
