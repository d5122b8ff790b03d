SELECT p.birthCountry, sum(b.HR) FROM batting b JOIN people p ON b.playerID = p.playerID
JOIN teams t ON b.teamID = t.teamID AND b.yearID = t.yearID WHERE t.WSWin = 'Y' AND p.bats = 'L' GROUP BY p.birthCountry;

SELECT f.franchName, avg(s.salary) FROM salaries s JOIN teams t ON s.teamID = t.teamID AND s.yearID = t.yearID
JOIN franchises f ON t.franchID = f.franchID WHERE f.active = 'Y' AND t.W >= 95 GROUP BY f.franchName;

SELECT c.state, count(*) FROM schools c JOIN college l ON c.schoolID = l.schoolID JOIN people p ON l.playerID = p.playerID
JOIN pitching g ON p.playerID = g.playerID WHERE g.W >= 15 AND p.throws = 'L' GROUP BY c.state;

SELECT p.nameLast, sum(b.H) FROM hall_of_fame h JOIN people p ON h.playerID = p.playerID JOIN batting b ON p.playerID = b.playerID
WHERE h.inducted = 'Y' AND b.yearID BETWEEN 1920 AND 1960 GROUP BY p.nameLast;

SELECT d.POS, avg(s.salary) FROM fielding d JOIN salaries s ON d.playerID = s.playerID AND d.yearID = s.yearID AND d.teamID = s.teamID
JOIN people p ON d.playerID = p.playerID WHERE p.birthCountry = 'D.R.' AND d.G > 50 GROUP BY d.POS;

SELECT a.awardID, count(*) FROM awards a JOIN batting b ON a.playerID = b.playerID AND a.yearID = b.yearID
JOIN teams t ON b.teamID = t.teamID AND b.yearID = t.yearID WHERE b.HR >= 30 AND t.lgID = 'AL' GROUP BY a.awardID;

SELECT k.city, sum(g.attendance) FROM home_games g JOIN parks k ON g.parkkey = k.parkkey
JOIN teams t ON g.teamkey = t.teamID AND g.yearkey = t.yearID JOIN managers m ON t.teamID = m.teamID AND t.yearID = m.yearID
WHERE k.state IN ('NY', 'CA') AND m.plyrMgr = 'N' GROUP BY k.city;

SELECT count(*) FROM batting b JOIN pitching g ON b.playerID = g.playerID AND b.yearID = g.yearID AND b.stint = g.stint
JOIN people p ON b.playerID = p.playerID WHERE b.AB > 50 AND g.GS > 10 AND p.height > 74;

SELECT t.name, count(*) FROM allstars a JOIN teams t ON a.teamID = t.teamID AND a.yearID = t.yearID
JOIN salaries s ON a.playerID = s.playerID AND a.yearID = s.yearID WHERE s.salary > 5000000 GROUP BY t.name;

SELECT count(*) FROM appearances a JOIN appearances b ON a.teamID = b.teamID AND a.yearID = b.yearID
JOIN people p ON a.playerID = p.playerID JOIN people q ON b.playerID = q.playerID
WHERE p.birthCountry = 'Japan' AND q.birthState = 'TX';

SELECT r.round, sum(o.HR) FROM series r JOIN batting_post o ON r.yearID = o.yearID AND r.round = o.round AND r.teamIDwinner = o.teamID
JOIN people p ON o.playerID = p.playerID WHERE r.losses = 0 AND p.weight > 200 GROUP BY r.round;

SELECT p.birthState, count(*) FROM people p JOIN managers m ON p.playerID = m.playerID JOIN fielding d ON p.playerID = d.playerID
WHERE d.POS = 'C' AND m.W > 80 GROUP BY p.birthState;

SELECT c.name_full, sum(s.salary) FROM salaries s JOIN college l ON s.playerID = l.playerID JOIN schools c ON l.schoolID = c.schoolID
WHERE c.name_full LIKE '%State%' AND s.yearID >= 2005 GROUP BY c.name_full;

SELECT p.birthCountry, count(*) FROM people p JOIN (SELECT playerID, sum(HR) AS hr FROM batting GROUP BY playerID) c ON p.playerID = c.playerID
JOIN allstars a ON p.playerID = a.playerID WHERE c.hr > 200 GROUP BY p.birthCountry;

SELECT t.lgID, count(*) FROM pitching g JOIN teams t ON g.teamID = t.teamID AND g.yearID = t.yearID JOIN people p ON g.playerID = p.playerID
WHERE g.SO > 150 AND t.yearID > 1990 AND NOT EXISTS (SELECT 1 FROM allstars a WHERE a.playerID = g.playerID) GROUP BY t.lgID;

SELECT count(*) FROM batting a JOIN batting b ON a.playerID = b.playerID AND a.yearID + 1 = b.yearID
JOIN teams t ON b.teamID = t.teamID AND b.yearID = t.yearID WHERE a.teamID <> b.teamID AND a.AB > 400 AND t.DivWin = 'Y';

SELECT v.awardID, avg(g.ERA) FROM votes v JOIN pitching g ON v.playerID = g.playerID AND v.yearID = g.yearID
JOIN people p ON v.playerID = p.playerID WHERE v.votesFirst > 0 AND p.deathYear IS NULL GROUP BY v.awardID;

SELECT f.franchName, count(*) FROM franchises f JOIN teams t ON f.franchID = t.franchID
JOIN fielding d ON t.teamID = d.teamID AND t.yearID = d.yearID JOIN people p ON d.playerID = p.playerID
JOIN hall_of_fame h ON p.playerID = h.playerID WHERE f.franchName LIKE 'New York%' AND d.POS = 'SS' AND h.votedBy = 'BBWAA' GROUP BY f.franchName;

SELECT b.yearID, count(*) FROM batting b JOIN fielding d ON b.playerID = d.playerID AND b.yearID = d.yearID AND b.stint = d.stint
JOIN appearances a ON b.playerID = a.playerID AND b.yearID = a.yearID AND b.teamID = a.teamID
WHERE b.SB >= 20 AND d.POS = 'OF' AND a.G_cf > 40 GROUP BY b.yearID;

SELECT p.nameFirst, count(*) FROM people p JOIN batting b ON p.playerID = b.playerID LEFT JOIN salaries s ON b.playerID = s.playerID AND b.yearID = s.yearID
JOIN teams t ON b.teamID = t.teamID AND b.yearID = t.yearID WHERE s.playerID IS NULL AND p.birthYear >= 1970 AND t.attendance > 3000000 GROUP BY p.nameFirst;

SELECT count(*) FROM people p JOIN people q ON p.birthCity = q.birthCity AND p.birthState = q.birthState
JOIN allstars a ON q.playerID = a.playerID WHERE p.birthYear < 1900 AND a.lgID = 'NL';

SELECT m.playerID, sum(g.SV) FROM managers m JOIN pitching g ON m.teamID = g.teamID AND m.yearID = g.yearID
JOIN salaries s ON g.playerID = s.playerID AND g.yearID = s.yearID JOIN people p ON m.playerID = p.playerID
WHERE g.SV >= 10 AND p.bats = 'R' AND m.inseason = 1 GROUP BY m.playerID;

SELECT o.round, count(*) FROM batting_post o JOIN batting b ON o.playerID = b.playerID AND o.yearID = b.yearID
JOIN college l ON b.playerID = l.playerID JOIN schools c ON l.schoolID = c.schoolID
WHERE c.state = 'CA' AND (o.HR > 0 OR b.HR > 20) GROUP BY o.round;

SELECT t.park, count(*) FROM teams t JOIN appearances a ON t.teamID = a.teamID AND t.yearID = a.yearID JOIN people p ON a.playerID = p.playerID
WHERE t.yearID = 2010 AND p.debut >= '2008-01-01' AND a.playerID IN (SELECT playerID FROM awards WHERE awardID = 'Gold Glove') GROUP BY t.park;
