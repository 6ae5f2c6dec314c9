# Every lead goes ahead, and each new person takes one turn in a team of equals.
version: 1

rules:
  - {id: known-person, when: {person_owner: present}, then: {assign: person_owner}}
  - {id: nordics,      when: {country: [SE]},         then: {assign: nordics}}

thresholds:
  - {id: strategic, when: {owner.strategic: {above: 0.50}}, then: {assign: strategic}}

otherwise: {assign: smb}
fallback_team: smb

teams:
  nordics: [ivar@seller.example, jon@seller.example, kaja@seller.example]
  strategic: [dana@seller.example, flo@seller.example]
  smb: [ada@seller.example, bo@seller.example, cy@seller.example, di@seller.example, ed@seller.example]
