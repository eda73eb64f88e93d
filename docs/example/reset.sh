# Empties the table. Usage: sh reset.sh TABLE
: > "$1"
