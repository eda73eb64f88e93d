# Fails unless the table holds exactly the catalogue's products, in order. Usage: sh verify.sh CATALOGUE TABLE
cut -f 2- "$2" | cmp - "$1"
