set low=1; add jar /x/*.jar; use d; create table t using parquet as select k, explode(array(1L, v)) x from a where v > ${low};
alter table t add columns (y int); create temp view w as select /*+ BROADCAST(b) */ * except (v) from a join b using (k);
insert overwrite table m partition (d = '${day}') select e, transform(array(x), i -> i + 1)[0] from t lateral view outer explode(x) u as e distribute by e;
merge into a using b on a.k = b.k when not matched then insert *;
select * from (select k, v from a tablesample (1 percent)) pivot (sum(v) for k in (1, 2))
