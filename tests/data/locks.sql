CREATE TABLE owner (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 0);
CREATE TABLE item (
  id INT AUTO_INCREMENT PRIMARY KEY, code INT NOT NULL, shelf INT NOT NULL, a INT, b INT,
  name VARCHAR(12), n INT NOT NULL DEFAULT 0,
  UNIQUE KEY by_code (code), KEY by_shelf (shelf), KEY by_pair (a, b), KEY by_name (name));
CREATE TABLE part (
  id INT AUTO_INCREMENT PRIMARY KEY, item_id INT NOT NULL, n INT NOT NULL DEFAULT 0,
  KEY by_item (item_id), FOREIGN KEY (item_id) REFERENCES item (id) ON DELETE CASCADE);
CREATE TABLE badge (
  id INT PRIMARY KEY, owner_id INT, n INT NOT NULL DEFAULT 0,
  KEY by_owner (owner_id, n), FOREIGN KEY (owner_id) REFERENCES owner (id));
CREATE TABLE slot (aisle INT, place INT, n INT NOT NULL DEFAULT 0, PRIMARY KEY (aisle, place));
CREATE TABLE tag (id INT AUTO_INCREMENT PRIMARY KEY, code INT, n INT, UNIQUE KEY by_code (code));
CREATE TABLE heap (k INT, n INT, KEY by_k (k));
CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, n INT);
CREATE TABLE payment (id INT PRIMARY KEY, owner_id INT NOT NULL, n INT NOT NULL);
CREATE TRIGGER booked AFTER INSERT ON payment FOR EACH ROW
  UPDATE owner SET n = n + NEW.n WHERE id = NEW.owner_id;
DELIMITER ;;
CREATE TRIGGER moved BEFORE UPDATE ON payment FOR EACH ROW BEGIN
  IF NEW.owner_id <> OLD.owner_id THEN
    UPDATE owner SET n = n + 1 WHERE id = NEW.owner_id;
  END IF;
END;;
DELIMITER ;
