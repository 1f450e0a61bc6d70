<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" os_index="0" cpuset="0xffffffff,0xffffffff,0xffffffff,0xffffffff" complete_cpuset="0xffffffff,0xffffffff,0xffffffff,0xffffffff" allowed_cpuset="0xffffffff,0xffffffff,0xffffffff,0xffffffff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_nodeset="0x00000003" gp_index="1">
  <info name="Architecture" value="x86_64"/>
  <object type="Package" os_index="0" cpuset="0xffffffff,0xffffffff" complete_cpuset="0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="163">
   <info name="CPUVendor" value="GenuineIntel"/>
   <info name="CPUFamilyNumber" value="6"/>
   <info name="CPUModelNumber" value="143"/>
   <info name="CPUModel" value="Intel(R) Xeon(R) Gold 6430"/>
   <object type="NUMANode" os_index="0" cpuset="0xffffffff,0xffffffff" complete_cpuset="0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="164">
    <page_type size="4096" count="0"/>
   </object>
   <object type="L3Cache" cpuset="0xffffffff,0xffffffff" complete_cpuset="0xffffffff,0xffffffff" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="162" cache_size="62914560" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4">
       <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2"/>
       <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="3"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="1" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9">
       <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7"/>
       <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="16" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="15" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="2" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="14">
       <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12"/>
       <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="13"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="3" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19">
       <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="17"/>
       <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="26" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="4" cpuset="0x00000300" complete_cpuset="0x00000300" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="24">
       <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22"/>
       <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="31" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="30" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="5" cpuset="0x00000c00" complete_cpuset="0x00000c00" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="29">
       <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="27"/>
       <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="28"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="36" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="35" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="6" cpuset="0x00003000" complete_cpuset="0x00003000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="34">
       <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="32"/>
       <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="33"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="41" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="40" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="7" cpuset="0x0000c000" complete_cpuset="0x0000c000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="39">
       <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="37"/>
       <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="38"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="46" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="45" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="8" cpuset="0x00030000" complete_cpuset="0x00030000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="44">
       <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="42"/>
       <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="43"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="51" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="50" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="9" cpuset="0x000c0000" complete_cpuset="0x000c0000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="49">
       <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="47"/>
       <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="48"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="56" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="55" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="10" cpuset="0x00300000" complete_cpuset="0x00300000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="54">
       <object type="PU" os_index="20" cpuset="0x00100000" complete_cpuset="0x00100000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="52"/>
       <object type="PU" os_index="21" cpuset="0x00200000" complete_cpuset="0x00200000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="53"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="61" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="60" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="11" cpuset="0x00c00000" complete_cpuset="0x00c00000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="59">
       <object type="PU" os_index="22" cpuset="0x00400000" complete_cpuset="0x00400000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="57"/>
       <object type="PU" os_index="23" cpuset="0x00800000" complete_cpuset="0x00800000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="58"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="66" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="65" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="12" cpuset="0x03000000" complete_cpuset="0x03000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="64">
       <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="62"/>
       <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="63"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="71" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="70" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="13" cpuset="0x0c000000" complete_cpuset="0x0c000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="69">
       <object type="PU" os_index="26" cpuset="0x04000000" complete_cpuset="0x04000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="67"/>
       <object type="PU" os_index="27" cpuset="0x08000000" complete_cpuset="0x08000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="68"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="76" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="75" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="14" cpuset="0x30000000" complete_cpuset="0x30000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="74">
       <object type="PU" os_index="28" cpuset="0x10000000" complete_cpuset="0x10000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="72"/>
       <object type="PU" os_index="29" cpuset="0x20000000" complete_cpuset="0x20000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="73"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="81" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="80" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="15" cpuset="0xc0000000" complete_cpuset="0xc0000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="79">
       <object type="PU" os_index="30" cpuset="0x40000000" complete_cpuset="0x40000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="77"/>
       <object type="PU" os_index="31" cpuset="0x80000000" complete_cpuset="0x80000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="78"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="86" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="85" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="16" cpuset="0x00000003,0x0" complete_cpuset="0x00000003,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="84">
       <object type="PU" os_index="32" cpuset="0x00000001,0x0" complete_cpuset="0x00000001,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="82"/>
       <object type="PU" os_index="33" cpuset="0x00000002,0x0" complete_cpuset="0x00000002,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="83"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="91" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="90" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="17" cpuset="0x0000000c,0x0" complete_cpuset="0x0000000c,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="89">
       <object type="PU" os_index="34" cpuset="0x00000004,0x0" complete_cpuset="0x00000004,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="87"/>
       <object type="PU" os_index="35" cpuset="0x00000008,0x0" complete_cpuset="0x00000008,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="88"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="96" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="95" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="18" cpuset="0x00000030,0x0" complete_cpuset="0x00000030,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="94">
       <object type="PU" os_index="36" cpuset="0x00000010,0x0" complete_cpuset="0x00000010,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="92"/>
       <object type="PU" os_index="37" cpuset="0x00000020,0x0" complete_cpuset="0x00000020,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="93"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="101" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="100" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="19" cpuset="0x000000c0,0x0" complete_cpuset="0x000000c0,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="99">
       <object type="PU" os_index="38" cpuset="0x00000040,0x0" complete_cpuset="0x00000040,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="97"/>
       <object type="PU" os_index="39" cpuset="0x00000080,0x0" complete_cpuset="0x00000080,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="98"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="106" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="105" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="20" cpuset="0x00000300,0x0" complete_cpuset="0x00000300,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="104">
       <object type="PU" os_index="40" cpuset="0x00000100,0x0" complete_cpuset="0x00000100,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="102"/>
       <object type="PU" os_index="41" cpuset="0x00000200,0x0" complete_cpuset="0x00000200,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="103"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="111" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="110" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="21" cpuset="0x00000c00,0x0" complete_cpuset="0x00000c00,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="109">
       <object type="PU" os_index="42" cpuset="0x00000400,0x0" complete_cpuset="0x00000400,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="107"/>
       <object type="PU" os_index="43" cpuset="0x00000800,0x0" complete_cpuset="0x00000800,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="108"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="116" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="115" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="22" cpuset="0x00003000,0x0" complete_cpuset="0x00003000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="114">
       <object type="PU" os_index="44" cpuset="0x00001000,0x0" complete_cpuset="0x00001000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="112"/>
       <object type="PU" os_index="45" cpuset="0x00002000,0x0" complete_cpuset="0x00002000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="113"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="121" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="120" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="23" cpuset="0x0000c000,0x0" complete_cpuset="0x0000c000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="119">
       <object type="PU" os_index="46" cpuset="0x00004000,0x0" complete_cpuset="0x00004000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="117"/>
       <object type="PU" os_index="47" cpuset="0x00008000,0x0" complete_cpuset="0x00008000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="118"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="126" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="125" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="24" cpuset="0x00030000,0x0" complete_cpuset="0x00030000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="124">
       <object type="PU" os_index="48" cpuset="0x00010000,0x0" complete_cpuset="0x00010000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="122"/>
       <object type="PU" os_index="49" cpuset="0x00020000,0x0" complete_cpuset="0x00020000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="123"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="131" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="130" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="25" cpuset="0x000c0000,0x0" complete_cpuset="0x000c0000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="129">
       <object type="PU" os_index="50" cpuset="0x00040000,0x0" complete_cpuset="0x00040000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="127"/>
       <object type="PU" os_index="51" cpuset="0x00080000,0x0" complete_cpuset="0x00080000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="128"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="136" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="135" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="26" cpuset="0x00300000,0x0" complete_cpuset="0x00300000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="134">
       <object type="PU" os_index="52" cpuset="0x00100000,0x0" complete_cpuset="0x00100000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="132"/>
       <object type="PU" os_index="53" cpuset="0x00200000,0x0" complete_cpuset="0x00200000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="133"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="141" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="140" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="27" cpuset="0x00c00000,0x0" complete_cpuset="0x00c00000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="139">
       <object type="PU" os_index="54" cpuset="0x00400000,0x0" complete_cpuset="0x00400000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="137"/>
       <object type="PU" os_index="55" cpuset="0x00800000,0x0" complete_cpuset="0x00800000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="138"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="146" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="145" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="28" cpuset="0x03000000,0x0" complete_cpuset="0x03000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="144">
       <object type="PU" os_index="56" cpuset="0x01000000,0x0" complete_cpuset="0x01000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="142"/>
       <object type="PU" os_index="57" cpuset="0x02000000,0x0" complete_cpuset="0x02000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="143"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="151" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="150" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="29" cpuset="0x0c000000,0x0" complete_cpuset="0x0c000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="149">
       <object type="PU" os_index="58" cpuset="0x04000000,0x0" complete_cpuset="0x04000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="147"/>
       <object type="PU" os_index="59" cpuset="0x08000000,0x0" complete_cpuset="0x08000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="148"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="156" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="155" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="30" cpuset="0x30000000,0x0" complete_cpuset="0x30000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="154">
       <object type="PU" os_index="60" cpuset="0x10000000,0x0" complete_cpuset="0x10000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="152"/>
       <object type="PU" os_index="61" cpuset="0x20000000,0x0" complete_cpuset="0x20000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="153"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="161" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="160" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="31" cpuset="0xc0000000,0x0" complete_cpuset="0xc0000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="159">
       <object type="PU" os_index="62" cpuset="0x40000000,0x0" complete_cpuset="0x40000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="157"/>
       <object type="PU" os_index="63" cpuset="0x80000000,0x0" complete_cpuset="0x80000000,0x0" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="158"/>
      </object>
     </object>
    </object>
   </object>
  </object>
  <object type="Package" os_index="1" cpuset="0xffffffff,0xffffffff,,0x0" complete_cpuset="0xffffffff,0xffffffff,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="326">
   <info name="CPUVendor" value="GenuineIntel"/>
   <info name="CPUFamilyNumber" value="6"/>
   <info name="CPUModelNumber" value="143"/>
   <info name="CPUModel" value="Intel(R) Xeon(R) Gold 6430"/>
   <object type="NUMANode" os_index="1" cpuset="0xffffffff,0xffffffff,,0x0" complete_cpuset="0xffffffff,0xffffffff,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="327">
    <page_type size="4096" count="0"/>
   </object>
   <object type="L3Cache" cpuset="0xffffffff,0xffffffff,,0x0" complete_cpuset="0xffffffff,0xffffffff,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="325" cache_size="62914560" depth="3" cache_linesize="64" cache_associativity="0" cache_type="0">
    <object type="L2Cache" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="169" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="168" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="32" cpuset="0x00000003,,0x0" complete_cpuset="0x00000003,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="167">
       <object type="PU" os_index="64" cpuset="0x00000001,,0x0" complete_cpuset="0x00000001,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="165"/>
       <object type="PU" os_index="65" cpuset="0x00000002,,0x0" complete_cpuset="0x00000002,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="166"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="174" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="173" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="33" cpuset="0x0000000c,,0x0" complete_cpuset="0x0000000c,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="172">
       <object type="PU" os_index="66" cpuset="0x00000004,,0x0" complete_cpuset="0x00000004,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="170"/>
       <object type="PU" os_index="67" cpuset="0x00000008,,0x0" complete_cpuset="0x00000008,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="171"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="179" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="178" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="34" cpuset="0x00000030,,0x0" complete_cpuset="0x00000030,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="177">
       <object type="PU" os_index="68" cpuset="0x00000010,,0x0" complete_cpuset="0x00000010,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="175"/>
       <object type="PU" os_index="69" cpuset="0x00000020,,0x0" complete_cpuset="0x00000020,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="176"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="184" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="183" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="35" cpuset="0x000000c0,,0x0" complete_cpuset="0x000000c0,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="182">
       <object type="PU" os_index="70" cpuset="0x00000040,,0x0" complete_cpuset="0x00000040,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="180"/>
       <object type="PU" os_index="71" cpuset="0x00000080,,0x0" complete_cpuset="0x00000080,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="181"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="189" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="188" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="36" cpuset="0x00000300,,0x0" complete_cpuset="0x00000300,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="187">
       <object type="PU" os_index="72" cpuset="0x00000100,,0x0" complete_cpuset="0x00000100,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="185"/>
       <object type="PU" os_index="73" cpuset="0x00000200,,0x0" complete_cpuset="0x00000200,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="186"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="194" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="193" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="37" cpuset="0x00000c00,,0x0" complete_cpuset="0x00000c00,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="192">
       <object type="PU" os_index="74" cpuset="0x00000400,,0x0" complete_cpuset="0x00000400,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="190"/>
       <object type="PU" os_index="75" cpuset="0x00000800,,0x0" complete_cpuset="0x00000800,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="191"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="199" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="198" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="38" cpuset="0x00003000,,0x0" complete_cpuset="0x00003000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="197">
       <object type="PU" os_index="76" cpuset="0x00001000,,0x0" complete_cpuset="0x00001000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="195"/>
       <object type="PU" os_index="77" cpuset="0x00002000,,0x0" complete_cpuset="0x00002000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="196"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="204" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="203" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="39" cpuset="0x0000c000,,0x0" complete_cpuset="0x0000c000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="202">
       <object type="PU" os_index="78" cpuset="0x00004000,,0x0" complete_cpuset="0x00004000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="200"/>
       <object type="PU" os_index="79" cpuset="0x00008000,,0x0" complete_cpuset="0x00008000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="201"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="209" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="208" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="40" cpuset="0x00030000,,0x0" complete_cpuset="0x00030000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="207">
       <object type="PU" os_index="80" cpuset="0x00010000,,0x0" complete_cpuset="0x00010000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="205"/>
       <object type="PU" os_index="81" cpuset="0x00020000,,0x0" complete_cpuset="0x00020000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="206"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="214" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="213" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="41" cpuset="0x000c0000,,0x0" complete_cpuset="0x000c0000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="212">
       <object type="PU" os_index="82" cpuset="0x00040000,,0x0" complete_cpuset="0x00040000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="210"/>
       <object type="PU" os_index="83" cpuset="0x00080000,,0x0" complete_cpuset="0x00080000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="211"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="219" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="218" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="42" cpuset="0x00300000,,0x0" complete_cpuset="0x00300000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="217">
       <object type="PU" os_index="84" cpuset="0x00100000,,0x0" complete_cpuset="0x00100000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="215"/>
       <object type="PU" os_index="85" cpuset="0x00200000,,0x0" complete_cpuset="0x00200000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="216"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="224" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="223" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="43" cpuset="0x00c00000,,0x0" complete_cpuset="0x00c00000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="222">
       <object type="PU" os_index="86" cpuset="0x00400000,,0x0" complete_cpuset="0x00400000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="220"/>
       <object type="PU" os_index="87" cpuset="0x00800000,,0x0" complete_cpuset="0x00800000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="221"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="229" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="228" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="44" cpuset="0x03000000,,0x0" complete_cpuset="0x03000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="227">
       <object type="PU" os_index="88" cpuset="0x01000000,,0x0" complete_cpuset="0x01000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="225"/>
       <object type="PU" os_index="89" cpuset="0x02000000,,0x0" complete_cpuset="0x02000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="226"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="234" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="233" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="45" cpuset="0x0c000000,,0x0" complete_cpuset="0x0c000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="232">
       <object type="PU" os_index="90" cpuset="0x04000000,,0x0" complete_cpuset="0x04000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="230"/>
       <object type="PU" os_index="91" cpuset="0x08000000,,0x0" complete_cpuset="0x08000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="231"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="239" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="238" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="46" cpuset="0x30000000,,0x0" complete_cpuset="0x30000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="237">
       <object type="PU" os_index="92" cpuset="0x10000000,,0x0" complete_cpuset="0x10000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="235"/>
       <object type="PU" os_index="93" cpuset="0x20000000,,0x0" complete_cpuset="0x20000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="236"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="244" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="243" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="47" cpuset="0xc0000000,,0x0" complete_cpuset="0xc0000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="242">
       <object type="PU" os_index="94" cpuset="0x40000000,,0x0" complete_cpuset="0x40000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="240"/>
       <object type="PU" os_index="95" cpuset="0x80000000,,0x0" complete_cpuset="0x80000000,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="241"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="249" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="248" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="48" cpuset="0x00000003,,,0x0" complete_cpuset="0x00000003,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="247">
       <object type="PU" os_index="96" cpuset="0x00000001,,,0x0" complete_cpuset="0x00000001,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="245"/>
       <object type="PU" os_index="97" cpuset="0x00000002,,,0x0" complete_cpuset="0x00000002,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="246"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="254" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="253" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="49" cpuset="0x0000000c,,,0x0" complete_cpuset="0x0000000c,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="252">
       <object type="PU" os_index="98" cpuset="0x00000004,,,0x0" complete_cpuset="0x00000004,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="250"/>
       <object type="PU" os_index="99" cpuset="0x00000008,,,0x0" complete_cpuset="0x00000008,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="251"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="259" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="258" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="50" cpuset="0x00000030,,,0x0" complete_cpuset="0x00000030,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="257">
       <object type="PU" os_index="100" cpuset="0x00000010,,,0x0" complete_cpuset="0x00000010,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="255"/>
       <object type="PU" os_index="101" cpuset="0x00000020,,,0x0" complete_cpuset="0x00000020,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="256"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="264" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="263" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="51" cpuset="0x000000c0,,,0x0" complete_cpuset="0x000000c0,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="262">
       <object type="PU" os_index="102" cpuset="0x00000040,,,0x0" complete_cpuset="0x00000040,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="260"/>
       <object type="PU" os_index="103" cpuset="0x00000080,,,0x0" complete_cpuset="0x00000080,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="261"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="269" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="268" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="52" cpuset="0x00000300,,,0x0" complete_cpuset="0x00000300,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="267">
       <object type="PU" os_index="104" cpuset="0x00000100,,,0x0" complete_cpuset="0x00000100,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="265"/>
       <object type="PU" os_index="105" cpuset="0x00000200,,,0x0" complete_cpuset="0x00000200,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="266"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="274" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="273" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="53" cpuset="0x00000c00,,,0x0" complete_cpuset="0x00000c00,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="272">
       <object type="PU" os_index="106" cpuset="0x00000400,,,0x0" complete_cpuset="0x00000400,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="270"/>
       <object type="PU" os_index="107" cpuset="0x00000800,,,0x0" complete_cpuset="0x00000800,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="271"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="279" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="278" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="54" cpuset="0x00003000,,,0x0" complete_cpuset="0x00003000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="277">
       <object type="PU" os_index="108" cpuset="0x00001000,,,0x0" complete_cpuset="0x00001000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="275"/>
       <object type="PU" os_index="109" cpuset="0x00002000,,,0x0" complete_cpuset="0x00002000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="276"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="284" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="283" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="55" cpuset="0x0000c000,,,0x0" complete_cpuset="0x0000c000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="282">
       <object type="PU" os_index="110" cpuset="0x00004000,,,0x0" complete_cpuset="0x00004000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="280"/>
       <object type="PU" os_index="111" cpuset="0x00008000,,,0x0" complete_cpuset="0x00008000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="281"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="289" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="288" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="56" cpuset="0x00030000,,,0x0" complete_cpuset="0x00030000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="287">
       <object type="PU" os_index="112" cpuset="0x00010000,,,0x0" complete_cpuset="0x00010000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="285"/>
       <object type="PU" os_index="113" cpuset="0x00020000,,,0x0" complete_cpuset="0x00020000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="286"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="294" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="293" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="57" cpuset="0x000c0000,,,0x0" complete_cpuset="0x000c0000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="292">
       <object type="PU" os_index="114" cpuset="0x00040000,,,0x0" complete_cpuset="0x00040000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="290"/>
       <object type="PU" os_index="115" cpuset="0x00080000,,,0x0" complete_cpuset="0x00080000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="291"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="299" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="298" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="58" cpuset="0x00300000,,,0x0" complete_cpuset="0x00300000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="297">
       <object type="PU" os_index="116" cpuset="0x00100000,,,0x0" complete_cpuset="0x00100000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="295"/>
       <object type="PU" os_index="117" cpuset="0x00200000,,,0x0" complete_cpuset="0x00200000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="296"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="304" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="303" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="59" cpuset="0x00c00000,,,0x0" complete_cpuset="0x00c00000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="302">
       <object type="PU" os_index="118" cpuset="0x00400000,,,0x0" complete_cpuset="0x00400000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="300"/>
       <object type="PU" os_index="119" cpuset="0x00800000,,,0x0" complete_cpuset="0x00800000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="301"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="309" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="308" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="60" cpuset="0x03000000,,,0x0" complete_cpuset="0x03000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="307">
       <object type="PU" os_index="120" cpuset="0x01000000,,,0x0" complete_cpuset="0x01000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="305"/>
       <object type="PU" os_index="121" cpuset="0x02000000,,,0x0" complete_cpuset="0x02000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="306"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="314" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="313" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="61" cpuset="0x0c000000,,,0x0" complete_cpuset="0x0c000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="312">
       <object type="PU" os_index="122" cpuset="0x04000000,,,0x0" complete_cpuset="0x04000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="310"/>
       <object type="PU" os_index="123" cpuset="0x08000000,,,0x0" complete_cpuset="0x08000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="311"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="319" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="318" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="62" cpuset="0x30000000,,,0x0" complete_cpuset="0x30000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="317">
       <object type="PU" os_index="124" cpuset="0x10000000,,,0x0" complete_cpuset="0x10000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="315"/>
       <object type="PU" os_index="125" cpuset="0x20000000,,,0x0" complete_cpuset="0x20000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="316"/>
      </object>
     </object>
    </object>
    <object type="L2Cache" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="324" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="0" cache_type="0">
     <object type="L1Cache" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="323" cache_size="49152" depth="1" cache_linesize="64" cache_associativity="0" cache_type="1">
      <object type="Core" os_index="63" cpuset="0xc0000000,,,0x0" complete_cpuset="0xc0000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="322">
       <object type="PU" os_index="126" cpuset="0x40000000,,,0x0" complete_cpuset="0x40000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="320"/>
       <object type="PU" os_index="127" cpuset="0x80000000,,,0x0" complete_cpuset="0x80000000,,,0x0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="321"/>
      </object>
     </object>
    </object>
   </object>
  </object>
 </object>
</topology>
