with recursive r as (select 1 i union all select i + 1 from r) select distinct on (i) x: k ^ 2, {'p': [v]}.p[1:2], $$a$$ ->> 'b', [e for e in [1]]
from r, unnest([i]) u (e) asof join a on i >= k where v notnull group by all order by all;
update a set v = b.v from b where a.k = b.k; from range(3) union all by name select list(v order by k) from a
