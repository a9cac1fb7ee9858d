CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, town TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, amount REAL);
INSERT INTO customers VALUES (1, 'Anvel', 'Korrin'), (2, 'Brisa', 'Dunmere'), (3, 'Corvo', 'Korrin');
INSERT INTO orders VALUES (1, 1, 20.0), (2, 1, 12.5), (3, 3, 7.5), (4, 3, 30.0);
