import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import jdk.internal.vm.annotation.Contended;

/**
 * Two threads write neighbouring volatile fields from JIT code. The JVM ignores @Contended unless
 * it is given -XX:-RestrictContended, which makes the twin.
 */
public class JavaTickets {
  static class Tickets {
    // Fills the gap after the header, so that the next two share a word wherever the object is.
    int office;
    @Contended volatile int issued;
    @Contended volatile int redeemed;

    long issue(long deadline) {
      long count = 0;
      for (; System.nanoTime() < deadline; count += 1000) {
        for (int i = 0; i < 1000; i++) issued++;
      }
      return count;
    }

    long redeem(long deadline) {
      long count = 0;
      for (; System.nanoTime() < deadline; count += 1000) {
        for (int i = 0; i < 1000; i++) redeemed++;
      }
      return count;
    }
  }

  /** Java cannot set a thread's CPU, so taskset does: the first or second that it accepts. */
  static long pinned(int number, Callable<Long> body) throws Exception {
    String thread = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    String status = Files.readString(Path.of("/proc/thread-self/status"));
    String mask = status.split("Cpus_allowed:\\s*")[1].split("\n")[0].replace(",", "");
    var allowed = new java.math.BigInteger(mask, 16);
    int[] cpus = IntStream.range(0, allowed.bitLength()).filter(allowed::testBit).toArray();
    String cpu = Integer.toString(cpus[number % cpus.length]);
    if (new ProcessBuilder("taskset", "-pc", cpu, thread).start().waitFor() != 0) {
      throw new IllegalStateException("taskset failed");
    }
    return body.call();
  }

  public static void main(String[] arguments) throws Exception {
    double seconds = Double.parseDouble(arguments[0]);
    long deadline = System.nanoTime() + (long) (seconds * 1e9);
    Tickets tickets = new Tickets();
    var threads = Executors.newFixedThreadPool(2);
    var issuer = threads.submit(() -> pinned(0, () -> tickets.issue(deadline)));
    var redeemer = threads.submit(() -> pinned(1, () -> tickets.redeem(deadline)));
    threads.shutdown();
    long issued = issuer.get();
    long redeemed = redeemer.get();
    if (tickets.issued != (int) issued || tickets.redeemed != (int) redeemed) {
      throw new IllegalStateException("the counts are wrong");
    }
    double rate = (issued + redeemed) / seconds / 1e6;
    System.out.printf(java.util.Locale.ROOT, "%.4f million operations/s%n", rate);
  }
}
