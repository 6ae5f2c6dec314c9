"""Invented people: one at a time to send as leads, or by the million inside PostgreSQL."""

import random
from itertools import count, product

import asyncpg

from benchmarks.serving import Lead
from models.matching import company_key, match_keys
from models.matching.companies import STEM
from models.matching.spelling import sound_of, without_umlauts
from pipeline.lead import Contact

MESSAGE = "We would like a quote for 20 seats."
TITLES = ("CEO", "Head of Sales", "Office Manager", "IT Director", "Buyer", "Operations Lead")
FIRST_NAMES = """
    Ada Ahmed Aiko Alan Amara Ana Anders Anna Arjun Ben Bruno Camille Carlos Chen Clara Daniel David Diego Elena Emil
    Emma Eva Farah Felix Freya Gita Hanna Hugo Ines Ivan James Jana Jonas Jose Julia Kai Karin Kofi Lars Laura Lena Leo
    Luca Lucy Maria Mark Marta Mei Mira Nadia Nina Noah Olga Omar Oscar Paul Pia Priya Rafael Rosa Ruth Sam Sara Sofia
    Sven Tara Theo Tom Uma Victor Wei Yuki Zara Zoe
""".split()  # noqa: SIM905
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprst", ("a", "e", "i", "o", "u", "ar", "el", "in", "or"))]

_INVENT = """
    CREATE TEMPORARY TABLE picks AS
    SELECT n, floor({first_names} * random() ^ 2) AS f, floor({surnames} * random() ^ 2) AS s,
           floor({firms} * random() ^ 2) AS c
    FROM generate_series(1, {people}) AS n;
    CREATE UNLOGGED TABLE invented AS
    SELECT n, name, email, phone, c.word AS company,
           ARRAY['domain:' || lower(c.word) || '.example', 'typed:' || c.key] AS account_keys,
           ARRAY[
               'mailbox:' || email, 'phone:' || right(phone, 8), 'handle:' || lower(f.word || s.word),
               'name:' || least(f.key, s.key) || ' ' || greatest(f.key, s.key),
               'work:' || f.sound || '@' || left(c.key, {stem}), 'work:' || s.sound || '@' || left(c.key, {stem})
           ] AS keys
    FROM picks JOIN first_names f ON f.place = f JOIN surnames s ON s.place = s JOIN firms c ON c.place = c, LATERAL (
        SELECT f.word || ' ' || s.word AS name, '+4673' || 2000000 + n AS phone,
               lower(f.word || '.' || s.word || '@' || c.word) || '.example' AS email
    ) AS contact
    ORDER BY n;
    ALTER TABLE invented ADD PRIMARY KEY (n);
    ANALYZE invented;
"""


class World:
    """Invented surnames and firms. As in life, a few of each are common and most are rare."""

    def __init__(self, seed: int = 0) -> None:
        """Every seed has the same names and firms, and other people."""
        self.random = random.Random(0)
        self.surnames = self._words(30_000, ("son", "berg", "ez", "ski", "man", "ini", "ley", "ov"))
        self.firms = self._words(200_000, ("tek", "line", "works", "soft", "med", "labs", "tron", "gate"))
        self.random.seed(seed + 1)
        self._numbers = count(2_000_000 + self.random.randrange(1_000_000), 7)

    def _words(self, how_many: int, endings: tuple[str, ...]) -> list[str]:
        parts = (_SYLLABLES, _SYLLABLES, ["", *_SYLLABLES], endings)
        return list(dict.fromkeys("".join(map(self.random.choice, parts)).title() for _ in range(how_many)))

    def _pick(self, words: list[str]) -> str:
        return words[int(len(words) * self.random.random() ** 2)]

    def stranger(self) -> Lead:
        first, last, firm = self._pick(FIRST_NAMES), self._pick(self.surnames), self._pick(self.firms)
        return {
            "first_name": first,
            "last_name": last,
            "email": f"{first}.{last}@{firm}.example".lower(),
            "phone": f"+4670{next(self._numbers)}",
            "company": f"{firm} {self.random.choice(('AB', 'Ltd', 'GmbH', 'Inc'))}",
            "title": self.random.choice(TITLES),
        }

    def colleague(self, known: Lead) -> Lead:
        lead = self.stranger()
        at_their_firm = f"{lead['email'].partition('@')[0]}@{known['email'].partition('@')[2]}"
        return lead | {"email": at_their_firm, "company": known["company"]}

    def visitor(self, number: int, known: list[Lead]) -> Lead:
        """In turn a stranger, the colleague of someone known, and someone known."""
        one = self.random.choice(known)
        return (self.stranger(), self.colleague(one), one)[number % 3]


async def invent(connection: asyncpg.Connection, world: World, people: int) -> None:
    """Makes the table `invented`: people numbered from 1, five to a firm, with the keys that would be filed."""
    lists = {"first_names": FIRST_NAMES, "surnames": world.surnames, "firms": world.firms[: people // 5 + 1]}
    for table, words in lists.items():
        key_of = company_key if table == "firms" else without_umlauts
        parts = ((place, word, key_of(word.lower()), sound_of(word.lower())) for place, word in enumerate(words))
        await connection.execute(
            f'CREATE TEMPORARY TABLE {table} (place int, word text, key text COLLATE "C", sound text)'
        )
        await connection.copy_records_to_table(table, records=parts)
    sizes = {table: len(words) for table, words in lists.items()}
    await connection.execute(_INVENT.format(people=people, stem=STEM, **sizes))
    sample = await connection.fetch("SELECT keys, name, email, phone, company FROM invented LIMIT 1000")
    astray = [row for row in sample if set(row["keys"]) != set(match_keys(Contact(**dict([*row.items()][1:]))))]
    assert len(astray) <= len(sample) / 20, "the invented keys are not those that the matcher makes"


async def some_stored(connection: asyncpg.Connection) -> list[Lead]:
    """A thousand people from all over a store."""
    fields = ", ".join(f"contact ->> '{field}' AS {field}" for field in ("name", "email", "phone", "company"))
    picked = "SELECT id FROM records ORDER BY random() LIMIT 1000"
    rows = await connection.fetch(f"SELECT {fields} FROM records WHERE id IN ({picked})")
    return [dict(row) for row in rows if all(row)]
