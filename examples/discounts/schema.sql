create table plans (name text primary key, percent_off integer not null);
create table customers (name text primary key, plan text not null references plans);

insert into plans values ('free', 0), ('gold', 20);
insert into customers values ('ann', 'gold'), ('bob', 'free');
