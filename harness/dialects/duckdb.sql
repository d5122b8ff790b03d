-- Everyday queries in DuckDB's SQL, one a line.

-- Literals and operators
select id, k ^ 2 as x, k ** 2 as y, v // 2 as z, -k ^ 2 as p, 2 * k ^ 2 as q, v << 1 + 1 as r from a where v >= 0
select id, 'n' || k + 1 as x, v & 1 | 2 as y, ~v + 1 as z, xor(v, k) as p, v / 2 * 2 as q from a
select 1_000 as x, 1e2 as y, 1. as z, e'a\nb' as p, 'it''s' as q, $$a'b$$ as r from c
select id from a where s ~ '\d+' or s !~ '.*' or s similar to 'a.b' or s ~~ 'x%' or s ^@ 'it'
select id from a where s glob 'a*' or s ilike 'X' or s not ilike '%'
select id from a where v isnull or k notnull and v == 3
select id, v::text as x, m::int as y, '1'::int + v as z, ts::date as p, v::hugeint as q, v::double precision as r from a
select id, cast(v as int8) as x, cast(f as float4) as y, s::blob as z, ts::time as p from a where s = 'x'
select -v::text::int as x, (v + 1)::text as y, try_cast(s as date) as z from a
select id, if(flag, v, m) as x, ifnull(s, 'none') as y, s[1:2] as z, s[1] as p from a
select "id" as "my id", v as "select", k as "a""b" from a
select "my id" from (select id as "my id" from a) "my view" join b on "my id" = b.id
select a."S", "b".id from a join "b" on a.id = "b"."v"
select id, s.upper() as x, (s).lower().trim() as y from a
select id from a where k in [1, 2] or v = any ([3, 4])

-- Dates
select id, date_diff('day', d, ts) as x, date_part('month', d) as y, epoch(ts) as z, strftime(d, '%Y%m') as p from a
select id, d + interval (v) day as x, d + 1 as y, ts + interval '1 day 2 hours' as z, ts - ts as p, d + to_days(v) as q from a
select id, date_trunc('month', d) as x, time_bucket(interval 1 day, ts) as y, age(ts, d) as z, datediff('hour', d, ts) as p from a
select a.id from a join b on a.ts::date = b.d where b.d > '2020-02-05'::date - 4
select id, extract(epoch from ts) as x, extract('year' from d) as y, date_add(d, interval 1 month) as z from a
select id from a where d < current_date and d < today()

-- The select list
select * exclude (s, d) from a join (select id as other from b) t on a.id = t.other
select a.* replace (v + 1 as v), b.s as other from a join b on a.id = b.v
select * rename (v as amount) from c
select * exclude (a.id) from a join c on a.id = c.v
select columns('k|v') from a join (select id from b) t using (id)
select max(columns(*)) from c
select v + 1 as x, x * 2 as y from a where x > 2
select v + 1 as k, k * 2 as y from a
select k + 1 as x, count(*) as total from a group by x having total > 5
select k, count(*) as total, from a group by all order by all -- in order
select x: v + 1, y: k from a
select distinct on (k) k, id from a order by k, id desc
select count() as total, sum(distinct v) as x from a
select k, arg_max(id, id) as x, count_if(flag) as y, quantile_cont(v, 0.5) as z, product(v) as p from a group by k
select k, list(v order by id) as x, string_agg(s, ',' order by id desc) as y, first(v order by id) as z from a group by k
select k, percentile_cont(0.5) within group (order by v) as x, histogram(flag) as y from a group by k
select k, grouping(k, flag) as g, grouping_id(flag) as h from a group by cube (k, flag)
select id, last_value(v ignore nulls) over (order by id) as x, sum(v) filter (where flag) over (order by id) as y from a
select id, count(distinct v) over (partition by k) as x, list(id order by id desc) over (partition by k) as y from a
select id, sum(v) over (order by k groups between 1 preceding and current row) as x from a
select id, sum(v) over (order by id rows between 1 preceding and 1 following exclude current row) as x from a
select id, row_number() over (partition by k order by id) as rn from a qualify rn = 1
select count(*) as total from (select random() r from a) t where r <> r
select count(*) as total from (select uuid() u, id from a) t join b on t.id = b.id where u = u
select count(*) as total from (select fsum(v) p from a) t

-- Lists, maps, structs and JSON
select count(*) as total from (select id, unnest(string_split(s, '_')) x from a) t
select id, unnest(xs) as x, unnest(tags) as y from n
select id, unnest(st) from n
select id, unnest(items, recursive := true) from n
select n.id, x from n, unnest(xs) t (x)
select n.id, t.x, a.s from n cross join unnest(n.xs) as t (x) join a on t.x = a.id
select n.id, x from n left join unnest(xs) t (x) on true
select n.id, x, i from n, unnest(tags) with ordinality t (x, i)
select c.id from range(5) t join c on t.range = c.id
select c.id from generate_series(1, 3) t (x) join c on x = c.id
select id, list_transform(xs, x -> x + k) as p, list_filter(xs, lambda x: x > 0) as q, list_reduce(tags, (s, x) -> s || x) as r from n
select id, [x + 1 for x in xs if x > 0] as p from n
select id, items[1].sku as x, xs[1:2] as y, xs[-1] as z, xs || [9] as p, st['x'] as q from n
select id from n where xs @> [1] or xs && [2] or 'x' in tags
select {'p': a.id, 'q': b.s} as x, [a.v, b.v] as y, map {'k': a.k} as z, struct_pack(a.id, name := b.s) as p, (a.id, b.id) as q from a join b on a.id = b.v
select id, js -> 'q' ->> 'r' as x, js ->> '$.p' as y, json_extract(js, '$.p') as z from n
select n.id from n join a on (js ->> 'p')::int = a.id
select id, array(select v from b where b.k = c.k order by id) as x from c
select c from c join b on c.id = b.v

-- Clauses
from a join b using (id) select id, b.v
from c
select a.id from a semi join b on a.k = b.v anti join c on a.id = c.id
select a.id, t.id as other from a asof join (select id * 3 as id from c) t on a.id >= t.id
select a.id, c.id as other from a positional join c
select id, k from a union all by name select k, v from b
select id from a where v > all (select v from c where v < 3) or k = any (select id from c where flag)
with t as materialized (select k, sum(v) as x from a group by k) select b.id, x from t join b using (k)
select * from (select k, flag, v from a) pivot (sum(v) for flag in (true as yes, false as no))
select * from (select id, k, v from c) unpivot (amount for name in (k, v))
select count(*) as total from a join b using (id) using sample 100%
select id from a order by id fetch first 3 rows only -- in order
select id from a order by id limit 10%
select col0 from (values (1), (2))
select a.id from main.a join memory.main.b on main.a.id = b.id

-- Scripts
set variable low = 3; select a.id from a join b on a.id = b.id where a.v > getvariable('low')
create or replace macro total(x) as sum(x); select count(*) as n from (select total(v) p from a) t
create or replace table made as select a.id, b.m from a join b on a.k = b.k; select sum(made.m) as total from made join c using (id)
create or replace table made as select a.k, sum(b.m) from a join b on a.k = b.k group by 1; select * from made
create or replace table mart (id int, v int); insert into mart by name select b.v, a.id from a join b on a.id = b.v; select * from mart
create or replace table mart as from a; delete from mart using b where mart.id = b.v; select id from mart
create or replace table mart as from a; update mart set v = b.v from b where mart.id = b.id; select id, v from mart
create or replace table mart as from c; merge into mart using b on mart.id = b.id when matched then update set v = b.v when not matched then insert; select id, v from mart
