-- Everyday queries in Spark's SQL, one a line.

-- Literals and operators
select 10L as x, 1.5D as y, 2S as z, 3Y as p, 1.5F as q, 1.50BD as r, 1e2 as s, -5L as t from c
select id from a where s rlike r'\d' or s regexp '^a\\w'
select "text" as x, 'a' 'b' as y, 'tab\there' as z, '\u00e9' as p, x'1F' as q, 'it\'s' as r from c
select id, v << 2 as x, v >> 1 as y, v ^ 2 as z, ~v as p, v & 1 | 2 as q, v div 2 as r, w >>> 1 as t from a
select id, 1 + v << 2 as x, v | 1 + 2 as y, k ^ 1 & 3 as z, ~v + 1 as p from a
select id from a where v <=> null or ! flag or v == 3
select id from a where isnull(v) or isnotnull(s) and isnan(f)
select id from a where s like any ('a%', '%2') or s not like all ('%', '_') or s ilike 'X'
select id, v::string as x, m::int as y, string(v) as z, double(m) as p, date(ts) as q, bigint(f) as r from a
select id, cast(v as long) as x, cast(v as short) as y, cast(ts as timestamp_ntz) as z, cast(s as binary) as p from a
select id, cast(s as varchar(20)) as x, cast(ts as bigint) as y, cast(flag as int) as z, cast(v as boolean) as p from a
select id, if(flag, v, m) as x, nvl(s, 'none') as y, nvl2(v, 1, 2.0) as z, ifnull(f, 0) as p, zeroifnull(m) as q from a
select id, decode(k, 1, 'one', 2, 'two', 'many') as x, try_divide(k, v) as y, pmod(v, 3) as z from a
select `id` as `my id`, v as `select`, k as `a.b` from a
select `my id` from (select id as `my id` from a) `my view` join b on `my id` = b.id
select id /* a /* nested */ comment */ from a

-- Dates
select id, datediff(day, d, ts) as x, datediff(d, '2020-01-01') as y, timestampdiff(hour, d, ts) as z from a
select id, dateadd(day, v, ts) as x, timestampadd(month, 1, ts) as y, date_add(d, v) as z, date_sub(ts, 1) as p from a
select add_months(date '2020-02-29', 1) as x, add_months(timestamp '2020-01-31 10:00:00', 1) as y from c
select id, ts + interval 1 day 2 hours as x, d + interval '1-2' year to month as y, ts - interval '3' hour as z from a
select id, ts - ts as x, d + interval 1 day as y, d + interval 1 hour as z, d + interval 2 weeks as p from a
select id, trunc(d, 'MM') as x, date_trunc('week', ts) as y, date_format(ts, 'yyyyMMdd') as z, to_date(ts) as p from a
select a.id from a join b on to_date(a.ts) = b.d where b.d > date_sub('2020-02-05', 4)
select id, unix_timestamp(ts) as x, from_unixtime(v) as y, months_between(d, ts) as z, dayofweek(d) as p from a
select id from a where d < current_date and ts < current_timestamp() and d > current_date - 9000
select window(ts, '1 day').start as x, count(*) as total from a group by window(ts, '1 day')
select window.start, count(*) as total from a group by window(ts, '1 day')

-- The select list
select * except (s, d) from a join (select id as other from b) t on a.id = t.other
select a.* except (id), b.id from a join b on a.id = b.v
select v + 1 as x, x * 2 as y from a
select v + 1 as k, k * 2 as y from a
select k, sum(v) as x, x + 1 as y from a group by k
select k + 1 as x, count(*) as total from a group by x having total > 5
select k, count(*) as total from a group by all order by all -- in order
select k, flag, count(*) as total, grouping_id() as g from a group by k, flag with rollup
select k, flag, grouping__id as g from a group by k, flag grouping sets ((k), (k, flag))
select id, hash(*) as x from c
select count(distinct k, v) as x, count(k, v) as y from a
select k, max_by(id, id) as x, count_if(flag) as y, percentile(v, 0.5) as z, any(flag) as p from a group by k
select k, sort_array(collect_list(v)) as x, size(collect_set(s)) as y from a group by k
select k, percentile_cont(0.5) within group (order by v) as x, listagg(s, ',') within group (order by id) as y from a group by k
select id, first(v, true) over (order by id) as x, last(v) ignore nulls over (order by id) as y from a
select id, lag(v) ignore nulls over (order by id) as x, collect_list(v) over (partition by k order by id) as y from a
select count(*) as total from (select try_sum(v) p from a) t
select count(*) as total from (select randn() r from a) t where r <> r
select count(*) as total from (select uuid() u, id from a) t join b on t.id = b.id where u = u
select count(distinct x) as total from (select monotonically_increasing_id() x from c) t cross join b
select count(*) as total from a join b on a.id = b.id where rand() < 2

-- Generators, arrays, maps and structs
select count(*) as total from (select id, explode(split(s, '_')) x from a) t
select id, explode(xs) from n
select id, posexplode(tags) as (i, tag) from n
select id, explode(mp) from n
select id, inline(items) from n
select id, stack(2, 'k', k, 'v', v) as (name, amount) from c
select n.id, x from n lateral view explode(xs) t as x
select n.id, x, tag from n lateral view outer explode(xs) t as x lateral view explode(tags) u as tag where x is null or x > 0
select a.id, item.sku from a join n on a.id = n.id lateral view explode(items) t as item where item.qty > 0 and a.v > 0
select t.x, a.s from (select id, x from n lateral view explode(xs) e as x) t join a on t.x = a.k
select key, sum(value) as total from n lateral view explode(mp) t group by key
select id, p, q from n lateral view json_tuple(js, 'p', 'q') t as p, q
select * from n lateral view posexplode(xs) t as i, x
select n.id, t.col from n, lateral explode(n.xs) t
select c.id from range(5) t join c on t.id = c.id
select c.id from explode(array(1, 2)) t (x) join c on x = c.id
select id, transform(xs, x -> x + k) as p, filter(xs, (x, i) -> i > 0) as q, aggregate(xs, 0, (s, x) -> s + x) as r from n
select n.id, transform(xs, id -> id + a.id) as x from n join a on n.k = a.k
select id from n where exists(xs, x -> x > 1) and array_contains(tags, 'x')
select id, items[0].sku as x, items.qty as y, element_at(tags, 1) as z, map_keys(mp) as p, mp.p from n
select id from n where size(xs) > 1 and xs[1] = 1
select struct(a.id, b.s) as x, named_struct('p', a.v) as y, map('k', a.k) as z, array(a.v, b.m) as p from a join b on a.id = b.v
select x.id from (select struct(a.id, b.s as name) as x from a join b on a.id = b.v) t
select to_json(struct(*)) as x from c
select id, get_json_object(js, '$.q.r') as x, from_json(js, 'p INT').p as y, cast(xs as array<string>) as z from n
select id, parse_json(js):q.r::string as x from n
select id, max(struct(v, s)).s as x from a group by id

-- Clauses
select /*+ BROADCAST(b) */ a.id from a join b on a.id = b.id
select /*+ MERGE(a), REPARTITION(3) */ a.id from a join b on a.id = b.id
select /*+ SHUFFLE_HASH(t) */ a.id from a left join (select id from b) t on a.id = t.id
select a.id from a left semi join b on a.k = b.v left anti join c on a.id = c.id
select * from a anti join b using (id)
select a.id, b.v from a join b on a.id = b.id distribute by a.id sort by b.v
select a.id from a join b on a.id = b.id cluster by id
select k from a minus select v from c
select * from values (1, 'x'), (2, 'y') as t (k, name) join c using (k)
select col1 from values (1), (2)
select * from (select k, flag, v from a) pivot (sum(v) for flag in (true as yes, false as no))
select * from (select id, k, v from c) unpivot (amount for name in (k, v))
select count(*) as total from a tablesample (100 percent) join b using (id)
select id from a order by id limit all
from a join b on a.id = b.id select a.id, b.v
table c
select a.id from a join b where a.id = b.id
select id from a where s collate utf8_lcase = 'X'

-- Scripts
set who=x; select a.id from a join b on a.id = b.id where a.s = '${who}'
set low=3; select a.id from a join b on a.id = b.id where a.v > ${low} - 1
set source=b; select a.id from a join ${source} t on a.id = t.id
set test=a.v = 1 or a.v = 2; select a.id from a join b on a.id = b.id where ${test} and b.flag
declare or replace variable low int default 3; select a.id from a join b on a.id = b.id where a.v > low
drop table if exists made; create table made using parquet as select a.id, b.m from a join b on a.k = b.k; select sum(made.m) as total from made join c using (id)
drop table if exists made; create table made using parquet select a.k, sum(b.m) from a join b on a.k = b.k group by 1; select * from made
drop table if exists mart; create table mart (id int, day string) using parquet partitioned by (day); insert overwrite table mart partition (day = '2026-01-01') select a.id from a join b on a.id = b.v; select * from mart
drop table if exists mart; create table mart (id int) using parquet; with t as (select id from b) insert into mart select a.id from a join t using (id); select * from mart
