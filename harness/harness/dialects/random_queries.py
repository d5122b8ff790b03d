"""Random queries over strings, dates, decimals, floats and nested columns.

In a template, `<int>` stands for any expression of that kind. An engine may refuse a query.
"""

import re
from dataclasses import dataclass
from random import Random

Columns = dict[str, list[str]]

FLAT: Columns = {
    "int": ["id", "k", "k", "v", "w"],
    "text": ["s"],
    "date": ["d"],
    "time": ["ts"],
    "decimal": ["m"],
    "float": ["f", "r"],
    "bool": ["flag"],
}
NESTED: Columns = {"int": ["id", "k", "st.x"], "text": ["st.y"], "list": ["xs"]}
LITERALS = {
    "int": "0; 1; 2; 3; (-1); cast(3 as bigint); cast(2 as smallint); (2 - 1); cast(null as int)",
    "text": "'1'; 'x'; ''; 'a_b'; '02'; '2020-01-31'; 'é'; upper('x')",
    "date": "date '2020-01-31'; date '2020-02-29'; cast('2020-02-02' as date)",
    "time": "timestamp '2020-01-31 08:00:00'; cast('2020-02-01' as timestamp)",
    "decimal": "1.25; 0.0; 2.50; cast(1 as decimal(5, 1)); .5",
    "float": "0.25e0; cast(0.1 as float); cast(1 as double); 1e0",
    "bool": "true; false; (1 = 1); cast(null as boolean)",
}
TEMPLATES = {
    "int": """(<int> + <int>); (<int> - <int>); (<int> % 3); (- <int>); abs(<int>); length(<text>);
        year(<date>); extract(day from <time>); try_cast(<text> as int); cast(<decimal> as int);
        cast(<float> as bigint); (<int> & 3); <int> * 2; greatest(<int>, <int>)""",
    "text": """(<text> || <text>); concat(<text>, <text>); upper(<text>); trim(<text>);
        substr(<text>, 1, 2); cast(<int> as string); cast(<date> as string); cast(<time> as string);
        cast(<decimal> as string); cast(<float> as string); replace(<text>, '_', '')""",
    "date": """(<date> + 1); (<date> - 2); cast(<time> as date); last_day(<date>);
        try_cast(<text> as date); cast(<date> + interval 1 month as date)""",
    "time": """(<time> + interval 8 hour); (<time> - interval 1 month); cast(<date> as timestamp);
        date_trunc('month', <time>); (<date> + interval 1 day)""",
    "decimal": """(<decimal> + <int>); (<decimal> * <decimal>); round(<decimal>, 1);
        cast(<int> as decimal(14, 1)); (<decimal> / 4); cast(<float> as decimal)""",
    "float": """(<float> + <float>); (<int> / 2); (<float> * <decimal>); cast(<int> as double);
        floor(<float>); (<int> / nullif(<int>, 0)); cast(<decimal> as real)""",
    "bool": """<int> = <int>; <int> < <int>; <int> <> <int>; <text> = <text>; <text> >= <text>;
        <date> <= <date>; <date> = <time>; <time> > <time>; <decimal> > <int>; <float> = <decimal>;
        <float> <= <float>; <int> = '2'; <date> >= '2020-01-31 08:00:00'; <date> = '2020-01-31';
        <time> < '2020-02-01'; <int> in (1, 2, <int>); <int> not in (0, 3); <text> in ('1', 'x');
        <int> between <int> and 4; <date> not between <date> and <date>; <text> like 'a_%';
        <text> not like '%\\_%'; <int> is null; <text> is not null; (<bool>) is not true;
        <int> is distinct from <int>; not (<bool>); (<bool> or <bool>); (<bool> and <bool>);
        (<bool> and <bool> or <bool> and <bool>); array_contains(<list>, 1)""",
}
OF_ANY_KIND = """coalesce(<>, <>); nullif(<>, <>); case when <bool> then <> else <> end;
    case <int> when 1 then <> end"""
OF_ENGINE = {
    "spark": {
        "int": "datediff(<date>, <date>); (<int> div 2); size(<list>); get(<list>, 0); 2L",
        "text": "date_format(<time>, 'yyyy-MM'); concat_ws('-', <text>, <text>); \"x\"",
        "date": "add_months(<date>, 1); date_add(<date>, 3)",
        "bool": "<int> <=> <int>; <text> rlike '\\\\d'; exists(<list>, e -> e > <int>)",
    },
    "duckdb": {
        "int": "(<date> - <date>); (<int> // 2); len(<list>); <list>[1]; <float>::int",
        "text": "strftime(<time>, '%Y-%m'); ('n' || <int> + 1); (<text>)[1:2]",
        "float": "(<int> ^ 2)",
        "bool": "<text> ilike 'a%'; <text> ~ '\\d'; len(list_filter(<list>, e -> e > <int>)) > 0",
    },
    "datafusion": {"int": "<list>[1]; (<int> / 2)", "bool": "<text> ilike 'a%'; <text> ~ '\\d'"},
}
EMPTY_LIST = {"spark": "array(1, 2)", "duckdb": "[1, 2]", "datafusion": "[1, 2]"}
KINDS = list(FLAT)
# A sum of floats depends on the order of its terms, and a later comparison on that.
AGGREGATES = {
    "int": "count(*); count(<text>); count(distinct <int>); sum(<int>); max(<int>)",
    "decimal": "sum(<decimal>); min(<decimal>) filter (where <bool>)",
}
JOINS = ["join"] * 4 + ["left join"] * 3 + ["right join", "full join", "semi join", "anti join"]


def choices(text: str) -> list[str]:
    return [choice.strip() for choice in text.split(";")]


@dataclass
class Generator:
    random: Random
    engine: str
    names: int = 0

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def fill(self, templates: str, scope: Columns, depth: int) -> str:
        template = self.random.choice(choices(templates))
        return re.sub(r"<(\w+)>", lambda slot: self.value(slot[1], scope, depth), template)

    def value(self, kind: str, scope: Columns, depth: int = 2) -> str:
        if kind == "list":
            return self.random.choice(scope.get(kind) or [EMPTY_LIST[self.engine]])
        if depth == 0 or (kind != "bool" and self.chance(0.55)):
            is_column = kind in scope and self.chance(0.75)
            return self.random.choice(scope[kind] if is_column else choices(LITERALS[kind]))
        own = OF_ENGINE[self.engine].get(kind)
        templates = own if own and self.chance(0.2) else TEMPLATES[kind]
        if self.chance(0.15):
            templates = OF_ANY_KIND.replace("<>", f"<{kind}>")
        return self.fill(templates, scope, depth - 1)

    def table(self, depth: int) -> tuple[str, Columns]:
        if depth > 0 and self.chance(0.35):
            kinds = ["int", *self.random.choices(KINDS, k=2)]
            text, columns = f"({self.query(kinds, depth - 1)})", Columns()
            for position, kind in enumerate(kinds):
                columns.setdefault(kind, []).append(f"c{position}")
        else:
            text = self.random.choice("aabbccn")
            columns = NESTED if text == "n" else FLAT
        alias = self.name("t")
        return f"{text} {alias}", {k: [f"{alias}.{c}" for c in v] for k, v in columns.items()}

    def equality(self, left: Columns, right: Columns) -> str:
        kind = self.random.choice(["int"] * 3 + [k for k in KINDS if k in left and k in right])
        sides = (
            self.random.choice(side[kind]) if self.chance(0.85) else self.value(kind, side, 1)
            for side in (left, right)
        )
        return " = ".join(f"({side})" if kind == "bool" else side for side in sides)

    def tables(self, depth: int) -> tuple[str, Columns]:
        text, scope = self.table(depth)
        for _ in range(self.random.choice([0, 1, 1, 2])):
            join, (table, columns) = self.random.choice(JOINS), self.table(depth)
            both = {k: scope.get(k, []) + columns.get(k, []) for k in scope | columns}
            more = f" and {self.value('bool', both)}" if self.chance(0.3) else ""
            filters = join in ("semi join", "anti join")
            side = "left " if filters and self.engine != "duckdb" else ""
            text += f" {side}{join} {table} on {self.equality(scope, columns)}{more}"
            scope = scope if filters else both
        return text, scope

    def subquery(self, scope: Columns) -> str:
        table, columns = self.table(0)
        terms = [self.equality(scope, columns)] * self.chance(0.7) + [self.value("bool", columns)]
        rest = f"from {table} where {' and '.join(terms)}"
        outer, inner = self.value("int", scope, 1), self.value("int", columns, 1)
        forms = [
            f"exists (select 1 {rest})",
            f"{outer} in (select {inner} {rest})",
            f"{outer} > (select {self.fill(AGGREGATES['int'], columns, 1)} {rest})",
        ]
        test = self.random.choice(["", "not "]) + self.random.choice(forms)
        return f"({test} or {self.value('bool', scope)})" if self.chance(0.2) else test

    def select(self, kinds: list[str], depth: int) -> str:
        tables, scope = self.tables(depth)
        terms = [self.value("bool", scope) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        terms += [self.subquery(scope)] * self.chance(0.25)
        items, tail = [self.value(kind, scope) for kind in kinds], ""
        if self.chance(0.25):
            for at, kind in enumerate(kinds[1:], 1):
                items[at] = self.fill(AGGREGATES.get(kind, f"max(<{kind}>)"), scope, 1)
            tail = " group by 1" + " having count(*) > 1" * self.chance(0.3)
        elif self.chance(0.15):
            items[0] = self.fill("rank() over (partition by <text> order by <int>)", scope, 1)
        listed = ", ".join(f"{item} as c{position}" for position, item in enumerate(items))
        where = f" where {' and '.join(terms)}" if terms else ""
        return f"select {'distinct ' * self.chance(0.15)}{listed} from {tables}{where}{tail}"

    def query(self, kinds: list[str], depth: int) -> str:
        text = self.select(kinds, depth)
        while self.chance(0.15):
            operator = self.random.choice(["union all"] * 3 + ["union", "intersect", "except"])
            text += f" {operator} {self.select(kinds, 0)}"
        if self.chance(0.1):
            text += f" order by {', '.join(f'c{at}' for at in range(len(kinds)))} limit 7"
        return text


def query(engine: str, seed: int) -> str:
    random = Random(seed)
    return Generator(random, engine).query(["int", *random.choices(KINDS, k=2)], depth=2)
