-- Everyday queries that most engines take, one a line, over the tables of harness/dialects/tables.py.

-- Joins
select a.id, b.id as other from a join b on a.k = b.k where a.v > 2
select * from a join b using (k) where a.id < 9
select * from a left join b using (k, v) left join c using (id)
select * from a right join b using (k) where b.id < 9
select * from a full join c using (s)
select k, count(*) as n from a full join b using (k) full join c using (k) group by k
select a.*, c.s as other from a join c using (id)
select c.* from a right join c using (v)
select * from (select id, k from a) x natural join (select id, v from b) y
select a.id, c.id as other from a, b right join c on b.id = c.id where a.id < 2
select a.id, b.v, c.s from a, b, c where a.id = b.id and b.k = c.k and c.v < 3
select a.id, b.id as other from a full join b on a.k = b.k and false
select a.id, b.id as other from a left join b on false
select a.id, b.id as other from a left join b on a.id = b.id and b.v > 3 where b.id is null
select a.id, c.id as other from a left join (b join c on b.id = c.id) on a.k = b.k
select a.id, b.id as other from a join b on a.k is not distinct from b.k where a.id < 8
select a.id, b.id as other from a join b on a.id = b.id or a.id = b.v
select a.id, b.id as other from a join b on a.d between b.d and b.d + 2 and a.k = b.k
select a.id, c.id as other from a cross join c where a.id + c.id = 5
select x.id, y.id as other from a x join a y on x.id = y.v
select a.id, b.id as other from a join b on a.m = b.f
select a.id, b.id as other from a join b on a.r = b.f where a.r = cast(0.0 as float)
select a.id, b.id as other from a join b on a.d = b.ts
select a.id, b.id as other from a join b on a.w = b.v and a.w = 0
select a.id, b.id as other from a join b on upper(a.s) = upper(b.s) where b.s like 'a%'
select a.id from a join b on a.id = b.id and a.v > (select min(v) from c)
select a.id, t.one from a left join (select id, 1 as one from b) t on a.id = t.id
select a.id, t.z from a left join (select id, coalesce(v, 0) as z from b) t on a.id = t.id where t.z is null

-- Names
select a.id as TotalSales, b.V from a join b on a.ID = B.id
select Big.Total from (select k, sum(v) as Total from a group by k) Big join b on Big.k = b.id
with Recent as (select * from a where d > date '2020-02-01') select Recent.id, b.s from Recent join b on Recent.k = b.k
with a as (select id + 1 as id from b) select a.id from a join c on a.id = c.id
with t (x, y) as (select k, count(*) from a group by k) select p.x, q.y from t p join t q on p.x = q.x + 1
select v as k, k as v from a where k > 1 order by k, v -- in order
select k % 2 as k, count(*) as n from a group by k
select -v as v, id from a where v is not null order by v + 0, id limit 5 -- in order
select k, sum(v) as v from a group by k having sum(v) > 10
select a.id, b.id from a join b on a.id = b.v
select x, y from (select k, v from a) t (x, y) join b on x = b.id

-- Constants and types
select id from a where r = cast(0.1 as float)
select id from a where r = 0.1
select id from a where d = '2020-01-31' and d >= '2020-01-31 08:00:00'
select id from a where v = 1 and v = 2
select id, m from a where 1 = 0
select sum(m) as total, avg(v) as mean from a where false
select id, m * 2 as twice from a limit 0
select m / cast(3 as int) as x, m / 3 as y, v / 2 as z, m * 1.0 as p, m + 1e0 as q from a
select k + (2 - 1) as x, k + 1 as y, count(*) as n from a group by rollup (k + (2 - 1), k + 1)
select a.id, b.id as other from a join b on cast(a.d + a.v as string) = cast(b.d as string)
select id, try_cast(s as int) as x from a where try_cast(s as int) > 1
select cast(m as decimal) as x, cast(f as real) as y, cast(v as float) as z, cast(m as numeric(5, 1)) as p from a
select id, d - date '2020-01-01' as x from a
select id from a where id = '2'
select id from a where id in ('1', '2')
select a.id from a join b on a.id = b.id where a.id = '02'
select id from a where s = '\d' or s like '%\d'
select id from a where s like 'a\_b' or s like 'A!%b' escape '!'
select id, 'n' || k as x, s || '-' || s as y, concat(s, null, 'x') as z from a
select id, ts + interval '1 day' * v as x, d + interval '1' month as y, ts - interval 90 minute as z from a
select date '2020-01-31' + interval 1 month as x, timestamp '2020-02-29 10:00:00' + interval 1 year as y from c
select 1 + 1 as x, 7 / 2 as y, 1.0 / 3 as z, 2147483647 + 0 as p, -2147483648 as q, 0.10 as r, 007 as s from c
select id, case when v > 0 then m else 0 end as x, case when true then 1 else 2.5 end as y, coalesce(null, v, w) as z from a
select id, nullif(v, 0) as x, greatest(v, k, m) as y, - - v as z, -(v - k) as p, v - (k - 1) as q from a
select id, v % 3 * 2 as x, v * (k % 3) as y, not flag is null as z, (not flag) is null as p, (v > 1) = flag as q from a
select extract(year from d) as x, extract(second from ts) as y, extract(dow from d) as z, extract(week from d) as p from a
select substring(s from 2 for 1) as x, substring(s, 2) as y, trim(both 'a' from s) as z, position('b' in s) as p from a
select ceil(m) as x, floor(f) as y, round(m, 1) as z, abs(-m) as p from a
select id from a where flag and not (v between 1 and 3) or flag is unknown
select id from a where (k, v) in ((1, 2), (2, 5))
select id from a where k not in (1, null)
select null as x, id from c

-- Guards
select id from a where coalesce(v, 0) <> 0 and k / v = 2
select a.id from a join b on a.id = b.id where a.v <> 0 and b.k % a.v = 0
select id, k / v as x from (select * from a where v <> 0) t where k / v > 1
select id from a where case when v = 0 then false else k / v > 1 end
select id from a where s in ('1', '2', '02') and cast(s as int) = 2
select t.x from (select cast(s as int) as x from a where s in ('1', '2')) t join b on t.x = b.k where t.x > 1
select id from a where v = 0 or k / v > 1
select k from a group by k having sum(v) <> 0 and 100 / sum(v) > 2

-- Grouping and windows
select k, count(*) as n, count(distinct v) as x, count(distinct s) as y, sum(m) as z, avg(m) as p from a group by k
select a.k, sum(b.m) filter (where b.flag) as x from a join b on a.id = b.id group by 1
select k, flag, grouping(k) as g, sum(v) as x from a group by cube (k, flag)
select k, flag, count(distinct v) as x from a group by grouping sets ((k), (flag), ())
select k, sum(v) as x from a group by rollup (k) having k is null
select k, flag, count(*) as n from a group by all
select 'web' as channel, count(*) as n from a group by 1
select count(*) as n from a having count(*) > 1
select distinct a.k, b.flag from a join b on a.v = b.v
select year(d) as y, month(d) as mo, max(s) as x from a group by year(d), month(d)
select k, stddev(v) as x, bool_or(flag) as y, median(v) as z, corr(v, id) as p from a group by k
select id, row_number() over (partition by k order by id desc) as x, lag(v, 1, 0) over (order by id) as y from a
select id, sum(m) over (order by id rows between 2 preceding and current row) as x, count(*) over () as n from a
select id, sum(v) over w as x, rank() over w as y from a window w as (partition by flag order by k nulls first)
select * from (select id, k, row_number() over (partition by k order by id) as rn from a) t join b on t.k = b.id where rn = 1
select k, sum(sum(v)) over (order by k) as x from a group by k
select id, count(*) over (order by ts range between interval 1 day preceding and current row) as n from a
select id, ntile(3) over (order by id) as x, percent_rank() over (order by v) as y, nth_value(v, 2) over (order by id) as z from a
select id from a qualify row_number() over (partition by k order by id) = 1
select id from a order by v desc nulls last, id limit 5 offset 2 -- in order
select 'web' as channel, id from a order by channel, id limit 10 offset 10 -- in order
select a.id from a join b on a.id = b.id order by b.v, a.id -- in order
select t.id from (select id from a order by v, id limit 9) t join b on t.id = b.id where t.id > 3

-- Subqueries and set operations
select id from a where k in (select v from b where flag)
select id from a where k not in (select v from b)
select id from a where k not in (select v from b where b.v is not null and b.flag = a.flag)
select id from a where exists (select 1 from b where b.k = a.k and b.v > a.v)
select id from a where not exists (select * from b where b.id = a.id) or v = 1
select id, (select max(m) from b where b.k = a.k) as x, (select count(*) from c where c.id = a.id) as n from a
select id, (select sum(v) + 1 from b where b.id = a.id) as x, (select coalesce(sum(m), 0) from b where b.id = a.id) as y from a
select id, (select v from b where b.id = a.id) as x from a
select id, (select count(*) from b where b.v < a.v) as x from a
select id, k in (select v from c) as x from a
select id from a where m > (select avg(m) from b)
select id from a where v = (select v from b where id = 3)
select k from a group by k having count(*) > (select count(*) / 3 from c)
select id from a where (select count_if(v = 1) from c where c.id = a.id) = 0
select id from a where exists (select 1 from b where b.k = a.k and exists (select 1 from c where c.id = b.id))
select id from a where (k, v) in (select k, v from b)
select id from a where (k, v) not in (select k, v from b where k is not null and v is not null)
select k from a union select v from b intersect select id from c
select k from a except select v from c union all select 1
select k from a intersect all select k from b
select k from a except all select k from b
select v as x from a union all select m from b union all select f from c
select v from a intersect select m from b
select d from a union select ts from b
select * from (select 'a' as src, v from a union all select 'b', m from b) t where src = 'a'
select * from (select id, null as x from a union all select id, s from b) t join c on t.id = c.id where x is not null
(select id from a order by id limit 2) union all (select id from b order by id desc limit 2) order by id -- in order
select * from (values (1, 'x'), (2, 'y')) t (k, name) join c on t.k = c.k
select a.id, t.x from a, lateral (select max(v) as x from b where b.k = a.k) t
with recursive t (i) as (select 1 union all select i + 1 from t where i < 4) select c.id from t join c on i = c.id

-- Nested columns
select distinct * from n
select n.st.x, st.y, a.s from n join a on n.st.x = a.id
select st, xs, mp from n left join a on n.id = a.v
select st.y, count(*) as total from n join a on n.k = a.k group by st.y
select n.id, mp['p'] as x from n join c on mp['p'] = c.k
select xs, count(*) as total from n group by xs
select p.id, q.id as other from n p join n q on p.xs = q.xs
select st.* from n join c on n.id = c.id

-- Scripts
create or replace temporary view big as select * from a where v > 2; select big.id, b.s from big join b on big.k = b.k
