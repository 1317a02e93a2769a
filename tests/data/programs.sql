CREATE TABLE account (id INT PRIMARY KEY, owner INT NOT NULL, balance INT NOT NULL, closed INT NOT NULL DEFAULT 0, KEY by_owner (owner));
CREATE TABLE owner (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL, debts INT NOT NULL DEFAULT 0);
CREATE TABLE counter (name VARCHAR(20) PRIMARY KEY, n INT NOT NULL);
CREATE TABLE invoice (id INT PRIMARY KEY, number INT, account INT NOT NULL);
CREATE TABLE alarm (id INT AUTO_INCREMENT PRIMARY KEY, account INT NOT NULL);

CREATE VIEW open_account (no, holder, amount) AS SELECT id, owner, balance FROM account WHERE closed = 0;
CREATE VIEW rich_account AS SELECT * FROM open_account WHERE amount > 5;
CREATE VIEW statement AS SELECT a.id, a.balance, o.name, o.debts FROM account a JOIN owner o ON o.id = a.owner;
CREATE VIEW wealth AS SELECT owner, SUM(balance) AS total FROM account GROUP BY owner;

DELIMITER //
CREATE FUNCTION next_number(what VARCHAR(20)) RETURNS INT DETERMINISTIC
BEGIN
  DECLARE result INT DEFAULT 0;
  UPDATE counter SET n = n + 1 WHERE name = what;
  SELECT n INTO result FROM counter WHERE name = what;
  RETURN result;
END //
CREATE FUNCTION balance_of(id INT) RETURNS INT READS SQL DATA
  RETURN (SELECT balance FROM account WHERE account.id = id) //
CREATE PROCEDURE withdraw(IN source INT, IN amount INT)
body: BEGIN
  DECLARE holder INT;
  IF amount = 0 THEN LEAVE body; END IF;
  SELECT owner INTO holder FROM account WHERE id = source FOR UPDATE;
  IF amount > 100 THEN
    UPDATE owner SET debts = debts + 1 WHERE id = holder;
  ELSE
    UPDATE account SET balance = balance - amount WHERE id = source;
  END IF;
  SELECT holder;
END body //
CREATE PROCEDURE transfer(source INT, target INT)
BEGIN
  DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
  START TRANSACTION;
  UPDATE account SET balance = balance - 1 WHERE id = source;
  UPDATE account SET balance = balance + 1 WHERE id = target;
  COMMIT;
END //
CREATE PROCEDURE close_all(holder INT)
BEGIN
  DECLARE done, found_id INT DEFAULT 0;
  DECLARE own CURSOR FOR SELECT id FROM account WHERE owner = holder;
  DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1;
  OPEN own;
  each_one: LOOP
    FETCH own INTO found_id;
    IF done THEN LEAVE each_one; END IF;
    UPDATE account SET closed = 1 WHERE id = found_id;
  END LOOP each_one;
  CLOSE own;
END //
CREATE TRIGGER number_invoice BEFORE INSERT ON invoice FOR EACH ROW SET NEW.number = next_number('invoice') //
CREATE TRIGGER watch_balance AFTER UPDATE ON account FOR EACH ROW
BEGIN
  IF NEW.balance < 0 THEN INSERT INTO alarm (account) VALUES (NEW.id); END IF;
END //
DELIMITER ;
