SET mt_dop=4; SET mem_limit=1mb;
SELECT /* +STRAIGHT_JOIN */ * FROM a JOIN -- +SHUFFLE
 b USING (k) JOIN /* +BROADCAST */ c ON c.x = a.x + 1 AND c.d = a.s LEFT SEMI JOIN a e ON e.x = c.k
