-- A question-and-answer site, in which a filter on one table says much about the rows of the others: a few users
-- write, comment and vote far more than the rest, and a post's counts are those of the rows that refer to it.
-- harness/forum.py draws its queries. `scale` is set by the harness.
CREATE MACRO n(rows) AS greatest(1, (rows * getvariable('scale'))::BIGINT);
CREATE MACRO u(i, salt) AS (md5_number_lower(i || salt) % 1000000007) / 1000000007;
-- Rank r has a share of about 1 / r^skew.
CREATE MACRO ranked(i, salt, size, skew) AS
floor(pow(1 + u(i, salt) * (pow(size + 1, 1 - skew) - 1), 1 / (1 - skew)))::INTEGER;
-- The site grows for 1,500 days. `age` runs from 0, its first day, to 1.
CREATE MACRO moment(age) AS TIMESTAMP '2020-01-01' + to_seconds((1500 * 86400 * least(age, 1))::BIGINT);
CREATE MACRO later(age, i, salt) AS age + (1 - age) * pow(u(i, salt), 12);

-- Early users tend to be the active ones. A third of all ids are missing.
CREATE TEMP TABLE person AS
SELECT (i * 3 // 2)::INTEGER AS id, sqrt(i / n(40000)) AS age,
       row_number() OVER (ORDER BY u(i, 'active') * (0.15 + i / n(40000)), i) AS rank
FROM range(1, n(40000) + 1) t(i);

CREATE TEMP TABLE post AS
SELECT (i * 5 // 4)::INTEGER AS id, p.age, kind, CASE WHEN u(i, 'orphan') > 0.02 THEN person.id END AS owner,
       row_number() OVER (ORDER BY u(i, 'read') * (0.1 + p.age) * (1 + ln(person.rank)) * kind, i) AS rank
FROM (SELECT i, sqrt(i / n(90000)) AS age,
             CASE WHEN u(i, 'kind') < 0.47 THEN 1 WHEN u(i, 'kind') < 0.98 THEN 2 ELSE 5 END AS kind
      FROM range(1, n(90000) + 1) t(i)) p
JOIN person ON person.rank = CASE kind WHEN 1 THEN ranked(i, 'asker', n(40000), 0.45) ELSE ranked(i, 'answerer', n(40000), 0.98) END;

CREATE TABLE comments AS
SELECT row_number() OVER (ORDER BY created, post_id, user_id, score)::INTEGER AS id, *
FROM (SELECT post.id AS post_id, CASE WHEN u(i, 'own') < 0.3 THEN owner ELSE person.id END AS user_id,
             floor(pow(u(i, 'liked'), 6) * 40 / (3 + ln(post.rank * person.rank)))::INTEGER AS score,
             moment(later(post.age, i, 'commented')) AS created
      FROM range(n(175000)) t(i)
      JOIN post ON post.rank = ranked(i, 'discussed', n(90000), 0.35)
      JOIN person ON person.rank = ranked(i, 'commenter', n(40000), 1.08))
ORDER BY id;

-- Only bookmarks (5) and bounties (8) name their voter.
CREATE TABLE votes AS
SELECT row_number() OVER (ORDER BY created, post_id, user_id, kind, bounty)::INTEGER AS id, *
FROM (SELECT post.id AS post_id, CASE WHEN v.kind >= 5 THEN person.id END AS user_id, v.kind,
             CASE WHEN v.kind = 8 THEN 50 * ranked(i, 'bounty', 10, 1.5) END AS bounty,
             date_trunc('day', moment(later(post.age, i, 'voted')))::TIMESTAMP AS created
      FROM (SELECT i, CASE WHEN u(i, 'vote') < 0.8 THEN 2 WHEN u(i, 'vote') < 0.88 THEN 3 WHEN u(i, 'vote') < 0.99 THEN 5 ELSE 8 END AS kind
            FROM range(n(330000)) t(i)) v
      JOIN post ON post.rank = ranked(i, 'rated', n(90000), CASE v.kind WHEN 3 THEN 0.1 WHEN 5 THEN 0.65 ELSE 0.5 END)
      JOIN person ON person.rank = ranked(i, 'voter', n(40000), 0.8))
ORDER BY id;

-- A post's owner writes its first revisions, and a few editors most of the others.
CREATE TABLE revisions AS
SELECT row_number() OVER (ORDER BY created, post_id, user_id, kind)::INTEGER AS id, *
FROM (SELECT id AS post_id, owner AS user_id, step::INTEGER AS kind, moment(age) AS created
      FROM post, range(1, 4) t(step) WHERE post.kind = 1 OR step = 2
      UNION ALL
      SELECT post.id, CASE WHEN u(i, 'self') < 0.45 THEN owner WHEN u(i, 'self') < 0.85 THEN person.id END,
             3 + ranked(i, 'edit', 12, 1.3), moment(later(post.age, i, 'edited'))
      FROM range(n(125000)) t(i)
      JOIN post ON post.rank = ranked(i, 'revised', n(90000), 0.4)
      JOIN person ON person.rank = ranked(i, 'editor', n(40000), 1.3))
ORDER BY id;

CREATE TABLE badges AS
SELECT i::INTEGER AS id, person.id AS user_id, moment(age + (1 - age) * pow(u(i, 'earned'), 2)) AS created
FROM range(1, n(80000) + 1) t(i) JOIN person ON rank = ranked(i, 'badge', n(40000), 0.6)
ORDER BY id;

CREATE TABLE links AS
SELECT i::INTEGER AS id, a.id AS post_id, b.id AS related_id, CASE WHEN u(i, 'copy') < 0.05 THEN 3 ELSE 1 END AS kind,
       moment(greatest(a.age, b.age)) AS created
FROM range(1, n(11000) + 1) t(i)
JOIN post a ON a.rank = ranked(i, 'from', n(90000), 0.2) JOIN post b ON b.rank = ranked(i, 'to', n(90000), 0.75)
ORDER BY id;

CREATE TABLE posts AS
SELECT id, owner AS owner_id, kind, moment(age) AS created, coalesce(score, 0)::INTEGER AS score,
       CASE WHEN kind = 1 THEN (exp(3 * u(id, 'seen')) * 30 * sqrt(n(90000) / rank))::INTEGER END AS views,
       coalesce(comments, 0)::INTEGER AS comment_count, CASE WHEN kind = 1 THEN nullif(bookmarks, 0)::INTEGER END AS bookmarks
FROM post
LEFT JOIN (SELECT post_id AS id, count_if(kind = 2) - count_if(kind = 3) AS score, count_if(kind = 5) AS bookmarks FROM votes GROUP BY ALL) USING (id)
LEFT JOIN (SELECT post_id AS id, count(*) AS comments FROM comments GROUP BY ALL) USING (id)
ORDER BY id;

CREATE TABLE users AS
SELECT id, moment(age) AS created, (1 + 10 * greatest(coalesce(score, 0), 0) + 100 * (u(id, 'known') < 0.3)::INTEGER)::INTEGER AS reputation,
       floor(pow(u(id, 'visited'), 2) * pow(n(40000) / rank, 0.9) * 3)::INTEGER AS views,
       floor(pow(u(id, 'kind'), 3) * pow(n(40000) / rank, 0.8) * 2)::INTEGER AS up_votes,
       floor(pow(u(id, 'harsh'), 2) * n(40000) / rank / 30)::INTEGER AS down_votes
FROM person LEFT JOIN (SELECT owner_id AS id, sum(score) AS score FROM posts GROUP BY ALL) USING (id)
ORDER BY id;
