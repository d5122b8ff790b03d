-- Everyday queries in DataFusion's SQL, one a line.
select id, v / 2 as x, v ^ 2 as y, v << 1 as z, v & 1 | 2 as p from a
select id, v::text as x, ts::date as y, arrow_cast(v, 'Int8') as z from a
select id from a where s ~ '\d+' or s ~* 'X' or s ilike 'A%'
select id as "Mixed", v as Folded from a
select "Mixed" from (select id as "Mixed", v as mixed from a) t join b on mixed = b.id
select * except (s, d) from a join (select id as other from b) t on a.id = t.other
select a.id from a left semi join b on a.k = b.v left anti join c on a.id = c.id
select b.id from a right semi join b on a.k = b.v
select id, date_bin(interval '1 day', ts) as x, date_part('month', d) as y, to_char(d, '%Y') as z from a
select k, array_agg(v order by id) as x, first_value(v order by id) as y from a group by k
select count(*) as total from (select id, unnest(xs) x from n) t
select id, xs[1] as x, st['x'] as y, make_array(id, k) as z from n
select c.id from generate_series(1, 3) t join c on t.value = c.id
select column1 from (values (1), (2))
