# Upserts a JSON Lines catalogue into a flat file of "id<TAB>product" rows.
# Usage: SYNCTUNE_LOOKUP=scan|index perl sync.pl CATALOGUE TABLE BATCH
use strict;
use warnings;
use List::Util qw(first);
use Time::HiRes qw(time);

my ($catalogue, $table, $batch) = @ARGV;
my $scanning = ($ENV{SYNCTUNE_LOOKUP} // 'scan') eq 'scan';
my ($lookup_s, $commit_s, $commits, $rows_written, $pending) = (0) x 5;

open my $stored, '<', $table or die "$table: $!\n";
my @rows = <$stored>;
close $stored;
my @ids = map { /^([^\t]*)/ } @rows;
my %place_of = map { $ids[$_] => $_ } 0 .. $#ids;

# The file is replaced whole, so that a reader never sees half a batch.
sub commit {
    my $started = time;
    open my $draft, '>', "$table.new" or die "$table.new: $!\n";
    print {$draft} @rows;
    close $draft or die "$table.new: $!\n";
    rename "$table.new", $table or die "$table: $!\n";
    $commits++;
    $rows_written += @rows;
    $pending = 0;
    $commit_s += time - $started;
}

open my $source, '<', $catalogue or die "$catalogue: $!\n";
while (my $product = <$source>) {
    my ($id) = $product =~ /^\{"id":"([^"]+)"/ or die "$catalogue, line $.: no id\n";
    my $started = time;
    my $place = $scanning ? first { $ids[$_] eq $id } 0 .. $#ids : $place_of{$id};
    $lookup_s += time - $started;
    $place //= @rows;
    ($ids[$place], $rows[$place], $place_of{$id}) = ($id, "$id\t$product", $place);
    commit() if ++$pending >= $batch;
}
commit() if $pending;

if (my $file = $ENV{SYNCTUNE_METRICS}) {
    open my $metrics, '>', $file or die "$file: $!\n";
    printf {$metrics} '{"stages": {"lookup": %f, "commit": %f}, "counters": {"commits": %d, "rows_written": %d}}',
        $lookup_s, $commit_s, $commits, $rows_written;
    close $metrics or die "$file: $!\n";
}
